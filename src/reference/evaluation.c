#include "reference/evaluation.h"

#include <inttypes.h>
#include <stdio.h>

void report_violation(evaluation *e, int64_t element, const char *format, ...) {
    if (e->checks == CHECK_NONE || e->status != TOSART_OK)
        return;
    char rule[sizeof e->error->message], place[sizeof " at element 9223372036854775807"] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rule, sizeof rule, format, arguments);
    va_end(arguments);
    if (element != NO_ELEMENT && !e->is_sample)
        snprintf(place, sizeof place, " at element %" PRId64, element);
    e->status = ir_fail(e->error, TOSART_UNPREDICTABLE, e->node, "REQUIRE failed: %s%s", rule, place);
}

void report_unknown_operator(evaluation *e) {
    e->status = ir_fail(e->error, TOSART_UNSUPPORTED, e->node, "the reference interpreter cannot compute it");
}

int64_t require_fit(evaluation *e, exact_int value, tosart_type type, const char *what, int64_t element) {
    REQUIRE(e, element, fits_type(value, type), "%s must fit %s, but is %.0Lf", what, tosart_type_name(type),
            (long double)value);
    return (int64_t)value;
}

int64_t count_axes(const ir_tensor *tensor, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= tensor->dims[axis];
    return count;
}

operand operand_at(const evaluation *e, int index) {
    const ir_tensor *tensor = input_of(e, index);
    operand source = {tensor->type, tensor->scale_type, e->inputs[index], NULL, tensor->block_size};
    if (tensor->block_size > 0)
        source.scales = (const char *)source.values + scales_offset(tensor);
    return source;
}

operand operand_pair_at(const evaluation *e, int index) {
    return (operand){input_of(e, index)->type, input_of(e, index + 1)->type, e->inputs[index], e->inputs[index + 1],
                     e->node->attrs.block_size};
}

void read_doubles(operand source, int64_t first, int64_t count, double *values) {
    const char *start = (const char *)source.values + (size_t)first * tosart_type_size(source.type);
    tosart_to_doubles(source.type, start, (size_t)count, values);
    for (int64_t i = 0; source.scales && i < count; i++)
        values[i] *= load_float(source.scale_type, source.scales, (first + i) / source.block_size);
}

void take_magnitudes(double *values, int64_t count, double least, bool local) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        values[i] = float_max(fabs(values[i]), least, TOSART_NAN_PROPAGATE);
        largest = float_max(largest, values[i], TOSART_NAN_PROPAGATE);
    }
    for (int64_t i = 0; !local && i < count; i++)
        values[i] = largest;
}

void broadcast_start(broadcast *walk, const ir_tensor *output, int rank) {
    walk->rank = rank;
    walk->inputs = 0;
    walk->dims = output->dims;
    for (int axis = 0; axis < rank; axis++)
        walk->position[axis] = 0;
    walk->trailing = output->rank - rank;
}

void broadcast_add(broadcast *walk, const ir_tensor *input) {
    int64_t stride = 1;
    for (int axis = walk->rank - 1, own = input->rank - walk->trailing - 1; axis >= 0; axis--, own--) {
        int64_t size = own >= 0 ? input->dims[own] : 1;
        walk->strides[walk->inputs][axis] = size == 1 ? 0 : stride;
        stride *= size;
    }
    walk->index[walk->inputs++] = 0;
}

void broadcast_next(broadcast *walk) {
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        bool carry = walk->position[axis] + 1 == walk->dims[axis];
        int64_t step = carry ? -walk->position[axis] : 1;
        walk->position[axis] += step;
        for (int i = 0; i < walk->inputs; i++)
            walk->index[i] += step * walk->strides[i][axis];
        if (!carry)
            return;
    }
}
