/* Statistics of a model's tensors over many runs. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "analysis/tally.h"
#include "api/program.h"
#include "base/names.h"
#include "os/float_mode.h"
#include "os/thread.h"

enum { NO_HEADROOM = -1 };

typedef struct watched_tensor {
    const ir_tensor *tensor;
    tosart_type type;
    tally total;
    tosart_histogram *histogram; /* or NULL */
} watched_tensor;

struct tosart_stats {
    arena memory; /* also holds this structure */
    watched_tensor *watched;
    size_t count;
    const watched_tensor **by_id; /* NULL for a tensor that is not watched */
    tosart_model *model;
    bool has_unchecked_run;
    os_mutex lock;
};

typedef struct create_request {
    const tosart_model *model;
    const char *const *names;
    size_t count;
    bool histograms;
    arena memory;
    tosart_stats *stats;
} create_request;

static tosart_status create_guarded(void *argument, tosart_error *error) {
    create_request *request = argument;
    arena *memory = &request->memory;
    const ir_graph *graph = &request->model->graph;
    name_map by_name = {0};
    for (int i = 0; i < graph->main->tensors.count; i++)
        names_put(memory, &by_name, graph->main->tensors.at[i]->name, graph->main->tensors.at[i]);

    tosart_stats *stats = NEW(memory, tosart_stats);
    stats->count = request->count;
    stats->watched = NEW_ARRAY(memory, watched_tensor, stats->count);
    stats->by_id = NEW_ARRAY(memory, const watched_tensor *, graph->tensors.count);
    tosart_tensor_info *infos = NEW_ARRAY(memory, tosart_tensor_info, stats->count);
    for (size_t i = 0; i < stats->count; i++) {
        const ir_tensor *tensor = names_find(&by_name, request->names[i]);
        if (!tensor)
            return fail(error, TOSART_INVALID_ARGUMENT, "%s: the entry block has no tensor '%s'", graph->name,
                        request->names[i]);
        infos[i] = ir_describe(tensor);
        stats->watched[i].tensor = tensor;
        stats->by_id[tensor->id] = &stats->watched[i];
        if (request->histograms) {
            tosart_histogram empty = histogram_empty();
            stats->watched[i].histogram = arena_copy(memory, &empty, sizeof empty);
        }
    }
    tosart_encoding *encodings = NEW_ARRAY(memory, tosart_encoding, stats->count);
    TRY(tosart_model_encodings(request->model, infos, stats->count, encodings, error));
    for (size_t i = 0; i < stats->count; i++)
        stats->watched[i].type = tosart_value_type(&encodings[i]);

    stats->model = model_retain(request->model);
    stats->memory = *memory;
    stats->lock = (os_mutex)OS_MUTEX_INITIALIZER;
    request->stats = stats;
    return TOSART_OK;
}

tosart_status tosart_stats_create(const tosart_model *model, const char *const *tensors, size_t count, bool histograms,
                                  tosart_stats **stats, tosart_error *error) {
    if (!model || (count && !tensors) || !stats)
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_stats_create needs a model, names and a place for them");
    create_request request = {.model = model, .names = tensors, .count = count, .histograms = histograms};
    tosart_status status = arena_guard(create_guarded, &request, error);
    if (status != TOSART_OK)
        arena_release(&request.memory);
    *stats = request.stats;
    return status;
}

void tosart_stats_release(tosart_stats *stats) {
    if (!stats)
        return;
    tosart_model_release(stats->model);
    arena memory = stats->memory;
    arena_release(&memory);
}

static bool ends_with_watched(const tosart_stats *stats, const tosart_program *program) {
    size_t outputs = tosart_program_output_count(program);
    if (program->model != stats->model || outputs < stats->count)
        return false;
    for (size_t i = 0; i < stats->count; i++) {
        tosart_tensor_info output = tosart_program_output(program, outputs - stats->count + i);
        const watched_tensor *watched = &stats->watched[i];
        if (strcmp(output.name, watched->tensor->name) != 0 ||
            tosart_type_size(output.type) != tosart_type_size(watched->type))
            return false;
    }
    return true;
}

static size_t count_elements(const tosart_tensor_info *tensor) {
    size_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= (size_t)tensor->dims[axis];
    return count;
}

tosart_status tosart_stats_add(tosart_stats *stats, const tosart_program *program, void *const *outputs,
                               tosart_error *error) {
    if (!stats || !program || !outputs || !ends_with_watched(stats, program))
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_stats_add needs a run that gives the same tensors");
    size_t first = tosart_program_output_count(program) - stats->count;
    os_float_mode mode = os_use_standard_float_mode();
    for (size_t i = 0; i < stats->count; i++) {
        watched_tensor *watched = &stats->watched[i];
        tosart_tensor_info output = tosart_program_output(program, first + i);
        tosart_histogram histogram;
        tally part = tally_elements(watched->type, outputs[first + i], count_elements(&output),
                                    watched->histogram ? &histogram : NULL);
        os_mutex_lock(&stats->lock);
        tally_merge(&watched->total, &part);
        if (watched->histogram)
            histogram_merge(watched->histogram, &histogram);
        stats->has_unchecked_run |= program->graph.checks == CHECK_NONE;
        os_mutex_unlock(&stats->lock);
    }
    os_restore_float_mode(mode);
    return TOSART_OK;
}

static bool accumulates(tosart_op op, tosart_type type) {
    if (op == TOSART_OP_ADD || op == TOSART_OP_SUB || op == TOSART_OP_MUL)
        return !type_is_float(type);
    return ir_op(op)->family == FAMILY_CONTRACTION || op == TOSART_OP_CONV2D_BLOCK_SCALED ||
           op == TOSART_OP_MATMUL_T_BLOCK_SCALED || op == TOSART_OP_REDUCE_SUM || op == TOSART_OP_REDUCE_PRODUCT;
}

static double magnitude_of(tosart_summary values) {
    return fmax(values.most, -values.least);
}

/* Of an integer tensor: the largest that was seen, or else a bound. */
static double largest_magnitude(const tosart_stats *stats, const ir_tensor *tensor) {
    if (stats->by_id[tensor->id])
        return magnitude_of(stats->by_id[tensor->id]->total.values);
    if (ir_is_constant(tensor))
        return magnitude_of(tosart_summarize(tensor->type, tensor->data, (size_t)ir_count(tensor), 0));
    const ir_node *node = tensor->producer;
    bool is_cast = node && node->op == TOSART_OP_CAST && node->inputs.count == 1 && !node->attrs.input_unsigned;
    return tosart_type_describe(is_cast ? node->inputs.at[0]->type : tensor->type).largest + 1;
}

/* A checked run ends at any other overflow, but a MUL without a shift is defined to keep the low bits. */
static bool may_have_wrapped(const tosart_stats *stats, const ir_tensor *tensor) {
    const ir_node *node = tensor->producer;
    if (stats->has_unchecked_run)
        return true;
    if (node->op != TOSART_OP_MUL || node->inputs.count < 3 || node->inputs.at[0]->type != tensor->type)
        return false;
    const ir_tensor *shift = node->inputs.at[2];
    if (ir_is_constant(shift) && largest_magnitude(stats, shift) > 0)
        return false;
    double product = largest_magnitude(stats, node->inputs.at[0]) * largest_magnitude(stats, node->inputs.at[1]);
    return product > (double)type_max(tensor->type);
}

static int headroom_bits(const tosart_stats *stats, const watched_tensor *watched) {
    const ir_tensor *tensor = watched->tensor;
    const tosart_summary *values = &watched->total.values;
    if (!tensor->producer || !accumulates(tensor->producer->op, watched->type) || watched->total.count == 0)
        return NO_HEADROOM;
    tosart_type_info type = tosart_type_describe(watched->type);
    if (type.is_integer && may_have_wrapped(stats, tensor))
        return NO_HEADROOM;
    if (type.is_integer)
        return ilogb((type.largest + 1) / fmax(values->most + 1, -values->least));
    /* Sums that overflow both ways leave NaN. */
    if (values->infinities || values->nans)
        return 0;
    return ilogb(type.largest / fmax(magnitude_of(*values), FLT_TRUE_MIN));
}

tosart_tensor_stats tosart_stats_tensor(const tosart_stats *stats, size_t index) {
    if (index >= stats->count)
        return (tosart_tensor_stats){0};
    const watched_tensor *watched = &stats->watched[index];
    const ir_node *producer = watched->tensor->producer;
    return (tosart_tensor_stats){
        .name = watched->tensor->name,
        .type = watched->type,
        .producer = producer ? producer->op : TOSART_OP_UNKNOWN,
        .count = watched->total.count,
        .values = watched->total.values,
        .saturated_low = watched->total.saturated_low,
        .saturated_high = watched->total.saturated_high,
        .headroom_bits = headroom_bits(stats, watched),
        .histogram = watched->histogram,
    };
}
