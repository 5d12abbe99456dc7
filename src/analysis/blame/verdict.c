/* Names the layers, ranks them, and says which are to blame. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tosart/analysis.h>

#include "analysis/blame/diagnosis.h"
#include "base/numbers.h"

/* A layer is to blame if it meets all of a row. Sound 8-bit layers have an own SQNR near 35 dB. */
static const struct {
    bool needs_fault;
    double least_harm, most_own_sqnr, most_output_sqnr;
} grounds[] = {
    {true, 0.05, 20, 50},       /* it is far worse than its type allows, and is felt */
    {true, 0.5, 28, 35},        /* it is poor, and does most of the harm */
    {false, 0.5, 28, 25},       /* the same, where it must be strongly felt */
    {false, 0.5, INFINITY, 15}, /* it ruins the outputs by itself */
};

/* The arrays go by point. */
typedef struct hearing {
    const study *study;
    tosart_layer *layers;
    diagnosis *diagnoses;
    double *harms; /* relative errors at the outputs */
    int *roots;    /* the point that is charged with its harm */
} hearing;

/* Without records, ExecuTorch still calls a float layer's bias "p_layer1_0_conv2_bias". */
static const char *name_from_parameters(arena *memory, const ir_node *node) {
    for (int i = 0; node && ir_op(node->op)->family == FAMILY_CONTRACTION && i < node->inputs.count; i++) {
        const char *name = node->inputs.at[i]->name, *end = strstr(name, "_bias");
        if (strncmp(name, "p_", 2) == 0 && end && end > name + 2)
            return arena_printf(memory, "%.*s", (int)(end - name - 2), name + 2);
    }
    return NULL;
}

static const char *name_without_record(arena *memory, const study *whole, const point *at, const ir_node *node) {
    const char *name = name_from_parameters(memory, node);
    if (name)
        return name;
    if (!node || whole->floats.has_file_tensors)
        return subject_name(&whole->floats, at->partner);
    return whole->quantized.has_file_tensors ? subject_name(&whole->quantized, at->tensor) : node->outputs.at[0]->name;
}

static void name_layer(arena *memory, const study *whole, const point *at, tosart_layer *layer) {
    const ir_node *node = principal_node(&whole->floats, at->partner);
    const ir_node *own = principal_node(&whole->quantized, at->tensor);
    tosart_origin origin = tosart_location_origin(node ? node->location : NULL);
    if (!*origin.name && node && own)
        origin = tosart_location_origin(own->location);
    layer->name = arena_printf(memory, "%s", *origin.name ? origin.name : name_without_record(memory, whole, at, node));
    layer->source =
        arena_printf(memory, "%s%s%s", origin.function, *origin.function && *origin.source ? ", " : "", origin.source);
    layer->tensor = arena_printf(memory, "%s", subject_name(&whole->quantized, at->tensor));
    layer->float_tensor = arena_printf(memory, "%s", subject_name(&whole->floats, at->partner));
    layer->op = node ? node->op : TOSART_OP_UNKNOWN;
}

/* Each output counts the same, whatever its size. */
static double relative_error(const study *whole, const double *errors) {
    double sum = 0;
    for (int i = 0; i < whole->targets.count; i++)
        sum += whole->target_signals[i] > 0 ? errors[i] / whole->target_signals[i] : 0;
    return sum / whole->targets.count;
}

/* The samples that were not probed are taken to carry an error to the outputs as those that were. */
static double harm_of(const study *whole, const point *at) {
    const point_errors *errors = &at->errors;
    return errors->probed > 0 ? relative_error(whole, errors->caused) * errors->own / errors->probed : 0;
}

static tosart_layer describe_layer(arena *memory, const study *whole, const point *at) {
    const point_errors *errors = &at->errors;
    double signal = 0;
    for (size_t channel = 0; channel < at->channels; channel++)
        signal += errors->channels[channel].signal;
    tosart_layer layer = {
        .type = at->type,
        .scale = at->scale,
        .zero_point = (int64_t)at->zero_point,
        .is_scale_fitted = !at->is_scale_known,
        .output_sqnr = decibels(1, harm_of(whole, at)),
        .charged_to = "",
        .own_sqnr = decibels(signal, errors->own),
        .accumulated_sqnr = decibels(errors->float_signal, errors->accumulated),
        .clipped = (double)errors->clipped / (double)(at->count * whole->sample_count),
        .advice = "",
    };
    name_layer(memory, whole, at, &layer);
    return layer;
}

static bool is_layer(const point *at) {
    return at->partner && (at->tensor->producer || at->type != TOSART_FP32);
}

/* An outlier channel spoils each layer that it passes through, and is mended where it starts. */
static void hear_layer(hearing *self, arena *memory, int index) {
    const point *points = self->study->points.at, *at = &points[index];
    self->layers[index] = describe_layer(memory, self->study, at);
    self->diagnoses[index] = diagnose(memory, self->study, at, &self->layers[index]);
    int root = index;
    for (int i = 0; i < at->feeders.count && root == index; i++) {
        int feeder = at->feeders.at[i];
        if (inherits_outlier(self->study, at, &self->diagnoses[index], &points[feeder], &self->diagnoses[feeder]))
            root = self->roots[feeder];
    }
    self->roots[index] = root;
    self->harms[root] += harm_of(self->study, at);
    if (root != index)
        self->layers[index].charged_to = self->layers[root].name;
}

/* Sound models have the other causes too: a pool, for one, often keeps its input's range. */
static bool is_fault(tosart_cause cause) {
    return cause == TOSART_CAUSE_OUTLIER_CHANNEL || cause == TOSART_CAUSE_CLIPPED_RANGE ||
           cause == TOSART_CAUSE_COARSE_WEIGHTS;
}

static tosart_layer judge_layer(const hearing *self, int index, double all_harm) {
    tosart_layer layer = self->layers[index];
    const diagnosis *found = &self->diagnoses[index];
    layer.harm = all_harm > 0 ? self->harms[index] / all_harm : 0;
    for (int i = 0; i < COUNT_OF(grounds); i++) {
        if (grounds[i].needs_fault && !is_fault(found->cause))
            continue;
        if (layer.harm >= grounds[i].least_harm && found->channel_sqnr <= grounds[i].most_own_sqnr &&
            decibels(1, self->harms[index]) <= grounds[i].most_output_sqnr) {
            layer.cause = found->cause;
            layer.advice = found->advice;
        }
    }
    return layer;
}

static int compare_layers(const void *left, const void *right) {
    const tosart_layer *a = left, *b = right;
    bool is_blamed = a->cause != TOSART_CAUSE_NONE;
    if (is_blamed != (b->cause != TOSART_CAUSE_NONE))
        return is_blamed ? -1 : 1;
    if (a->harm != b->harm)
        return a->harm > b->harm ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

tosart_blame_report write_report(const study *whole, arena *memory) {
    int count = whole->points.count;
    hearing self = {
        .study = whole,
        .layers = NEW_ARRAY(whole->memory, tosart_layer, count),
        .diagnoses = NEW_ARRAY(whole->memory, diagnosis, count),
        .harms = NEW_ARRAY(whole->memory, double, count),
        .roots = NEW_ARRAY(whole->memory, int, count),
    };
    double all_harm = 0;
    for (int i = 0; i < count; i++) {
        if (is_layer(&whole->points.at[i]))
            hear_layer(&self, memory, i);
        all_harm += harm_of(whole, &whole->points.at[i]);
    }

    tosart_layer *layers = NEW_ARRAY(memory, tosart_layer, count);
    const char **unpaired = NEW_ARRAY(memory, const char *, count);
    tosart_blame_report report = {
        .sample_count = whole->sample_count,
        .output_sqnr = whole->are_ends_paired ? decibels(1, relative_error(whole, whole->target_errors)) : NAN,
        .layers = layers,
        .unpaired = unpaired,
    };
    for (int i = 0; i < count; i++) {
        const point *at = &whole->points.at[i];
        if (is_layer(at)) {
            self.layers[i].position = report.layer_count;
            layers[report.layer_count++] = judge_layer(&self, i, all_harm);
        } else if (!at->partner && !at->is_repeat) {
            unpaired[report.unpaired_count++] = arena_printf(memory, "%s", subject_name(&whole->quantized, at->tensor));
        }
    }
    qsort(layers, report.layer_count, sizeof *layers, compare_layers);
    return report;
}
