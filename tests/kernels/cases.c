#include "kernels/cases.h"

#include "base/numbers.h"

case_axis case_window(test_graph *g, int max_output, int max_kernel, int max_stride, int max_dilation) {
    case_axis axis;
    do {
        axis.output = graph_pick(g, 1, max_output);
        axis.kernel = max_kernel >= 3 && graph_pick(g, 0, 1) ? 3 : graph_pick(g, 1, max_kernel);
        axis.stride = graph_pick(g, 0, 1) ? 1 : graph_pick(g, 1, max_stride);
        axis.dilation = graph_pick(g, 0, 2) ? 1 : graph_pick(g, 1, max_dilation);
        int span = (axis.kernel - 1) * axis.dilation;
        axis.before = graph_pick(g, 0, span);
        axis.after = graph_pick(g, 0, span);
        axis.input = (axis.output - 1) * axis.stride + span + 1 - axis.before - axis.after;
    } while (axis.input < 1);
    return axis;
}

test_shape case_shape(test_graph *g, bool large) {
    if (large)
        return SHAPE(4, 64, 384);
    test_shape shape = {.rank = graph_pick(g, 1, 4)};
    int room = 5000, first = graph_pick(g, 0, 1) ? shape.rank - 1 : graph_pick(g, 0, shape.rank - 1);
    for (int i = 0; i < shape.rank; i++) {
        int form = graph_pick(g, 0, 9), most = form == 0 ? 1 : form < 4 ? 4 : form < 7 ? 20 : form < 9 ? 150 : room;
        int size = graph_pick(g, 1, (int)min64(most, room));
        shape.dims[(first + i) % shape.rank] = size;
        room /= size;
    }
    return shape;
}

ir_tensor *case_input(test_graph *g, tosart_type type, test_shape shape) {
    double largest = type_is_float(type) ? 2 : 1e6;
    int form = graph_pick(g, 0, 7);
    test_shape whole = shape, start = {.rank = shape.rank};
    for (int axis = 0; axis < shape.rank && form == 0; axis++) {
        start.dims[axis] = graph_pick(g, 0, 2);
        whole.dims[axis] += start.dims[axis] + graph_pick(g, 0, 1);
    }
    ir_tensor *input = graph_input(g, type, whole, -largest, largest);
    if (form > 1)
        return input;
    if (form == 0) {
        ir_tensor *starts = graph_shape(g, start), *sizes = graph_shape(g, shape);
        return RESULT(OP(g, SLICE, type, shape, input, starts, sizes));
    }
    ir_node *reverse = OP(g, REVERSE, type, shape, input);
    reverse->attrs.axis = graph_pick(g, 0, shape.rank - 1);
    return RESULT(reverse);
}

ir_tensor *case_weights(test_graph *g, tosart_type type, test_shape shape, double largest) {
    return (graph_pick(g, 0, 7) ? graph_constant : graph_input)(g, type, shape, -largest, largest);
}

ir_tensor *case_finish(test_graph *g, ir_tensor *sums, double magnitude) {
    if (type_is_float(sums->type))
        return graph_pick(g, 0, 1) ? sums : graph_clamp(g, sums, graph_pick(g, -1, 0), 6);
    int form = graph_pick(g, 0, 9);
    if (form == 0)
        return sums;
    tosart_type usual = sums->type == TOSART_INT48 ? TOSART_INT16 : TOSART_INT8;
    tosart_type type = form == 1 ? TOSART_INT32 : form == 2 ? TOSART_INT16 : form == 3 ? TOSART_INT8 : usual;
    ir_tensor *result =
        graph_rescale(g, sums, type, (type == TOSART_INT8 ? 50 : 10000) / magnitude, graph_pick(g, 0, 3));
    return type == TOSART_INT32 || graph_pick(g, 0, 1)
               ? result
               : graph_clamp(g, result, graph_pick(g, -128, 20), graph_pick(g, 60, 127));
}

static ir_tensor *add_residual(test_graph *g, ir_tensor *result) {
    test_shape shape = shape_of(result);
    ir_tensor *other = case_input(g, result->type, shape);
    if (type_is_float(result->type) || result->type == TOSART_INT32)
        return RESULT(OP(g, SUB, result->type, shape, result, other));
    ir_tensor *a = graph_rescale(g, result, TOSART_INT32, 1000, false),
              *b = graph_rescale(g, other, TOSART_INT32, 700, false);
    return graph_rescale(g, RESULT(OP(g, ADD, TOSART_INT32, shape, a, b)), result->type, 1e-3, false);
}

void case_output(test_graph *g, ir_tensor *result) {
    int form = result->type == TOSART_INT48 || (type_is_float(result->type) && type_bits(result->type) < 16)
                   ? 0
                   : graph_pick(g, 0, 5);
    if (form >= 4)
        result = add_residual(g, result);
    if (form == 3 || form == 4) {
        test_shape part = shape_of(result), whole = part;
        int axis = graph_pick(g, 0, part.rank - 1);
        part.dims[axis] = graph_pick(g, 1, 3);
        whole.dims[axis] += part.dims[axis];
        ir_node *concat = OP(g, CONCAT, result->type, whole, case_input(g, result->type, part), result);
        concat->attrs.axis = axis;
        result = RESULT(concat);
    }
    graph_output(g, result);
}

const kernel_case *kernel_case_at(int index) {
    static const kernel_case *const families[] = {window_cases, gemm_cases,       narrow_cases,
                                                  chain_cases,  expression_cases, layout_cases};
    for (int family = 0; family < COUNT_OF(families); family++)
        for (const kernel_case *test = families[family]; test->name; test++)
            if (index-- == 0)
                return test;
    return NULL;
}
