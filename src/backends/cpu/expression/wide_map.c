/* Elementwise operators on int64, as models have for tokens, positions and masks. Expressions have no lanes for them,
 * so plans leave each as a call. */
#include "backends/cpu/steps.h"
#include "base/numbers.h"
#include "plan/tuned.h"

enum { MAX_OPERANDS = 3, ITEM = 1024 };

/* A run of results along the last axis. An operand's step is 1, or 0 for a broadcast. */
typedef struct wide_row {
    const void *operands[MAX_OPERANDS];
    int64_t steps[MAX_OPERANDS];
    void *results;
    int64_t count;
} wide_row;

/* Returns the place of the first result that overflowed, or the count. */
typedef int64_t row_function(wide_row row);

typedef struct wide_job {
    row_function *compute;
    int operand_count, check;
    plan_view views[MAX_OPERANDS]; /* of the result's shape */
    cpu_address operands[MAX_OPERANDS], results;
    int64_t count, result_size;
} wide_job;

static inline int64_t element(const wide_row *row, int operand, int64_t place) {
    return ((const int64_t *)row->operands[operand])[place * row->steps[operand]];
}

#define DEFINE_CHECKED(name, overflows)                                                                    \
    static int64_t name(wide_row row) {                                                                    \
        int64_t *results = row.results, first_overflow = row.count;                                        \
        for (int64_t i = 0; i < row.count; i++)                                                            \
            if (__builtin_expect(overflows(element(&row, 0, i), element(&row, 1, i), &results[i]), false)) \
                first_overflow = min64(first_overflow, i);                                                 \
        return first_overflow;                                                                             \
    }

#define DEFINE_PLAIN(name, result_type, formula)                      \
    static int64_t name(wide_row row) {                               \
        for (int64_t i = 0; i < row.count; i++) {                     \
            int64_t a = element(&row, 0, i), b = element(&row, 1, i); \
            ((result_type *)row.results)[i] = (result_type)(formula); \
        }                                                             \
        return row.count;                                             \
    }

DEFINE_CHECKED(add, __builtin_add_overflow)
DEFINE_CHECKED(subtract, __builtin_sub_overflow)
DEFINE_PLAIN(multiply, int64_t, ((uint64_t)a * (uint64_t)b)) /* the specification lets it wrap */
DEFINE_PLAIN(minimum, int64_t, min64(a, b))
DEFINE_PLAIN(maximum, int64_t, max64(a, b))
DEFINE_PLAIN(equal, uint8_t, a == b)
DEFINE_PLAIN(greater, uint8_t, a > b)
DEFINE_PLAIN(greater_equal, uint8_t, a >= b)

static int64_t choose(wide_row row) {
    const uint8_t *conditions = row.operands[0];
    for (int64_t i = 0; i < row.count; i++) {
        int64_t if_true = element(&row, 1, i), if_false = element(&row, 2, i);
        ((int64_t *)row.results)[i] = conditions[i * row.steps[0]] ? if_true : if_false;
    }
    return row.count;
}

static row_function *function_of(tosart_op op) {
    static row_function *const functions[TOSART_OP_COUNT] = {
        [TOSART_OP_ADD] = add,         [TOSART_OP_SUB] = subtract,    [TOSART_OP_MUL] = multiply,
        [TOSART_OP_MINIMUM] = minimum, [TOSART_OP_MAXIMUM] = maximum, [TOSART_OP_SELECT] = choose,
        [TOSART_OP_EQUAL] = equal,     [TOSART_OP_GREATER] = greater, [TOSART_OP_GREATER_EQUAL] = greater_equal,
    };
    if (!functions[op])
        plan_refuse_operator(op);
    return functions[op];
}

static void run_rows(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const wide_job *job = state;
    int last = job->views->rank - 1;
    int64_t length = job->views->dims[last], stop = min64(end * ITEM, job->count);
    for (int64_t place = begin * ITEM; place < stop;) {
        wide_row row = {.results = (uint8_t *)cpu_resolve(thread, job->results) + place * job->result_size,
                        .count = min64(length - place % length, stop - place)};
        for (int i = 0; i < job->operand_count; i++) {
            const plan_view *view = &job->views[i];
            int64_t offset = view_distance_to(view, place) * (int64_t)tosart_type_size(view->type);
            row.operands[i] = (uint8_t *)cpu_resolve(thread, job->operands[i]) + offset;
            row.steps[i] = view->strides[last];
        }
        int64_t overflow = job->compute(row);
        if (overflow < row.count)
            cpu_raise(thread->fault,
                      (plan_fault){job->check, {element(&row, 0, overflow), element(&row, 1, overflow)}});
        place += row.count;
    }
}

/* Makes rows longer, if every operand's last two axes can act as one. */
static bool join_last_axes(wide_job *job) {
    plan_view joined[MAX_OPERANDS], shape = job->views[0];
    if (shape.rank < 2)
        return false;
    shape.dims[shape.rank - 2] *= shape.dims[shape.rank - 1];
    for (int i = 0; i < job->operand_count; i++) {
        joined[i] = job->views[i];
        if (!view_reshape(&joined[i], shape.rank - 1, shape.dims))
            return false;
    }
    for (int i = 0; i < job->operand_count; i++)
        job->views[i] = joined[i];
    return true;
}

bool cpu_build_wide_map(cpu_builder *builder, const plan_step *step) {
    const ir_node *node = step->call.node;
    if (!plan_node_is_wide_map(node) || plan_call_lacks_check(builder->plan, step))
        return false;
    const ir_tensor *result = node->outputs.at[0];
    wide_job *job = NEW(builder->memory, wide_job);
    *job = (wide_job){.compute = function_of(node->op),
                      .operand_count = node->op == TOSART_OP_SELECT ? 3 : 2,
                      .check = step->call.check,
                      .results = cpu_locate(builder, &step->call.outputs[0]),
                      .count = ir_count(result),
                      .result_size = (int64_t)tosart_type_size(result->type)};
    for (int i = 0; i < job->operand_count; i++) {
        const ir_tensor *operand = node->inputs.at[i];
        job->operands[i] = cpu_locate(builder, &step->call.inputs[i]);
        job->views[i] = view_dense(job->operands[i].buffer, operand->type, operand->rank, operand->dims);
        if (result->rank)
            view_broadcast(&job->views[i], result->dims);
        else
            view_insert_axis(&job->views[i], 0, 1, 0);
    }
    while (join_last_axes(job))
        continue;
    cpu_name_kernel(builder, "map_int64_scalar");
    cpu_add_job(builder, (cpu_job){run_rows, job, ceil_div(job->count, ITEM), .cycles = (double)job->count});
    return true;
}
