#include "verify/checker.h"

#include <stdio.h>
#include <string.h>

level_limits limits_of_level(tosart_level level) {
    if (level == TOSART_LEVEL_8K)
        return (level_limits){6, 8192, 8192, 256, 31, 6, 64, 16};
    return (level_limits){TOSART_MAX_RANK, INT32_MAX, INT32_MAX, 2048, 63, 256, 256, MAX_SHAPE_LENGTH};
}

static void describe(const checker *c, tosart_status status, const ir_tensor *tensor, const char *rule,
                     const char *value, tosart_error *message) {
    fail(message, status, "%s, but %s", rule, value);
    const ir_tensor *result = c->node && c->node->outputs.count ? output(c, 0) : NULL;
    if (tensor && tensor != result)
        within(message, status, "tensor '%s'", tensor->name);
    if (result)
        within(message, status, "%s '%s'", tosart_op_name(c->node->op), result->name);
    else if (c->node)
        within(message, status, "%s", tosart_op_name(c->node->op));
}

static void keep_problem(checker *c, const ir_tensor *tensor, const char *rule, const char *value,
                         const tosart_error *message) {
    arena *memory = c->found.memory;
    if (!tensor && c->node && c->node->outputs.count)
        tensor = output(c, 0);
    tosart_problem problem = {
        .status = message->status,
        .op = c->node ? c->node->op : TOSART_OP_UNKNOWN,
        .block = arena_printf(memory, "%s", c->block ? c->block : ""),
        .index = c->node ? c->index : -1,
        .location = arena_printf(memory, "%s", c->node && c->node->location ? c->node->location : ""),
        .tensor = arena_printf(memory, "%s", tensor ? tensor->name : ""),
        .rule = rule,
        .value = arena_printf(memory, "%s", value),
        .message = arena_printf(memory, "%s", message->message),
    };
    PUSH(memory, c->found.problems, problem);
}

bool report(checker *c, tosart_status status, const ir_tensor *tensor, const char *rule, const char *format, ...) {
    bool decides = c->phase < c->verdict_phase;
    c->problem_count++;
    if (!decides && !c->found.memory)
        return false;
    tosart_error value, message;
    va_list arguments;
    va_start(arguments, format);
    vfail(&value, status, format, arguments);
    va_end(arguments);
    describe(c, status, tensor, rule, value.message, &message);
    if (decides) {
        c->verdict = message;
        c->verdict_phase = c->phase;
    }
    if (c->found.memory)
        keep_problem(c, tensor, rule, value.message, &message);
    return false;
}

bool check_level(checker *c, const ir_tensor *tensor, const char *what, wide_int value, const char *rule,
                 int64_t limit) {
    return REQUIRE(c, value <= limit, tensor, rule, "%s is %lld and the level allows %lld", what, number(value),
                   number(limit));
}

bool same_type(const ir_tensor *a, const ir_tensor *b) {
    return a->type == b->type && a->block_size == b->block_size && (!a->block_size || a->scale_type == b->scale_type);
}

ir_spelling spell_type(const ir_tensor *tensor) {
    ir_spelling spelling;
    const char *name = tosart_type_name(tensor->type);
    if (tensor->block_size)
        snprintf(spelling.text, sizeof spelling.text, "%s/%d", name, tensor->block_size);
    else
        snprintf(spelling.text, sizeof spelling.text, "%s", name);
    return spelling;
}

bool expect_rank(checker *c, const ir_tensor *tensor, int rank) {
    return EXPECT(c, tensor->rank == rank, tensor, "the rank must suit the operator", "it is %d, not %d", tensor->rank,
                  rank);
}

static ir_spelling spell_reshaped(const ir_tensor *tensor, int rank, const int64_t *dims) {
    ir_tensor reshaped = *tensor;
    reshaped.rank = rank;
    reshaped.dims = (int64_t *)dims;
    return ir_spell(&reshaped);
}

bool expect_shape(checker *c, const ir_tensor *tensor, int rank, const int64_t *dims, const char *rule) {
    bool matches = tensor->rank == rank;
    for (int axis = 0; matches && axis < rank; axis++)
        matches = agree(tensor->dims[axis], dims[axis]);
    return EXPECT(c, matches, tensor, rule, "it is %s, not %s", ir_spell(tensor).text,
                  spell_reshaped(tensor, rank, dims).text);
}

bool expect_scalar(checker *c, const ir_tensor *tensor) {
    return expect_shape(c, tensor, 1, (int64_t[]){1}, "this operand must have the shape [1]");
}

bool expect_axis(checker *c, const ir_tensor *tensor) {
    int axis = c->node->attrs.axis;
    return EXPECT(c, axis >= 0 && axis < tensor->rank, tensor, "the axis must be one of the input's",
                  "it is %d and the rank is %d", axis, tensor->rank);
}

bool expect_blocks(checker *c, const ir_tensor *tensor, int64_t size, int block_size) {
    return EXPECT(c, size == UNKNOWN || size % block_size == 0, tensor, "the last axis must hold whole blocks",
                  "%lld is not a multiple of %d", number(size), block_size);
}

void check_zero_point(checker *c, const ir_tensor *zero_point) {
    if (!expect_scalar(c, zero_point) || !ir_is_constant(zero_point) || zero_point->type == TOSART_INT8)
        return;
    double value;
    tosart_to_doubles(zero_point->type, zero_point->data, 1, &value);
    EXPECT(c, value == 0, zero_point, "a zero point must be 0 unless its type is int8", "it is %g", value);
}

bool read_shape(checker *c, const ir_tensor *shape, int count, int64_t *values) {
    if (!EXPECT(c, agree(shape->dims[0], count), shape, "the shape operand's length must suit the operator",
                "it is %lld, not %d", number(shape->dims[0]), count) ||
        !shape->data)
        return false;
    memcpy(values, shape->data, (size_t)count * sizeof *values);
    return true;
}

bool derive(checker *c, ir_tensor *tensor, int rank, const int64_t *dims) {
    if (tensor->rank < 0) {
        tensor->rank = rank;
        tensor->dims = arena_copy(&c->graph->memory, dims, (size_t)rank * sizeof *dims);
        return true;
    }
    if (!expect_shape(c, tensor, rank, dims, "the declared shape must follow from the operands"))
        return false;
    for (int axis = 0; axis < rank; axis++)
        tensor->dims[axis] = better_known(tensor->dims[axis], dims[axis]);
    return true;
}

bool derive_like(checker *c, ir_tensor *tensor, const ir_tensor *model) {
    return model->rank < 0 || derive(c, tensor, model->rank, model->dims);
}

void replace_shape(checker *c, int index, int count, const int64_t *values) {
    ir_tensor *shape = ir_add_tensor(c->graph, NULL, input(c, index)->name, TOSART_SHAPE, 1, (int64_t[]){count});
    shape->data = arena_copy(&c->graph->memory, values, (size_t)count * sizeof *values);
    c->node->inputs.at[index] = shape;
}
