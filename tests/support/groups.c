#include "support/groups.h"

#include <string.h>

enum { CHANNELS = 3 };

typedef enum flaw { NO_FLAW, OTHER_CHANNELS, OTHER_PADDING, OTHER_ZERO_POINTS, OTHER_ROUNDING, FLAWS } flaw;

static ir_tensor *slice_channels(test_graph *g, ir_tensor *image, int64_t start, int64_t channels) {
    test_shape size = shape_of(image);
    size.dims[CHANNELS] = channels;
    ir_tensor *starts = graph_shape(g, SHAPE(0, 0, 0, start));
    return RESULT(OP(g, SLICE, image->type, size, image, starts, graph_shape(g, size)));
}

ir_tensor *graph_first_group(test_graph *g, ir_tensor *image, int64_t channels) {
    return slice_channels(g, image, 0, channels);
}

/* Other values in the same range. */
static ir_tensor *rotated(test_graph *g, ir_tensor *values) {
    if (!ir_is_constant(values))
        return values;
    size_t bytes = (size_t)ir_bytes(values);
    size_t cut = (size_t)graph_pick(g, 0, (int)ir_count(values) - 1) * tosart_type_size(values->type);
    char *data = arena_alloc(&g->graph->memory, 1, bytes);
    memcpy(data, (const char *)values->data + cut, bytes - cut);
    memcpy(data + bytes - cut, values->data, cut);
    ir_tensor *result = graph_constant(g, values->type, shape_of(values), 0, 0);
    result->data = data;
    return result;
}

static ir_tensor *repeat_chain(test_graph *g, ir_tensor *first, ir_tensor *result, int index, flaw wrong) {
    const ir_node *model = result->producer;
    if (result == first)
        return slice_channels(g, model->inputs.at[0], (index - (wrong == OTHER_CHANNELS)) * first->dims[CHANNELS],
                              first->dims[CHANNELS]);
    ir_tensor **inputs = arena_copy(&g->graph->memory, model->inputs.at, (size_t)model->inputs.count * sizeof first);
    inputs[0] = repeat_chain(g, first, inputs[0], index, wrong);
    bool has_weights = model->op == TOSART_OP_CONV2D || model->op == TOSART_OP_RESCALE;
    for (int i = 1; has_weights && i <= 2; i++)
        inputs[i] = rotated(g, inputs[i]);
    if (has_weights && wrong == OTHER_ZERO_POINTS) {
        int which = graph_pick(g, 3, 4);
        inputs[which] = graph_zero_point(g, inputs[which]->type);
    }
    ir_node *node = graph_op(g, model->op, result->type, shape_of(result), model->inputs.count, inputs);
    node->attrs = model->attrs;
    const int32_t *pad = model->attrs.pad.at;
    if (model->op == TOSART_OP_CONV2D && wrong == OTHER_PADDING)
        node->attrs.pad = INTS(g, pad[0] + pad[1], 0, 0, pad[2] + pad[3]);
    if (model->op == TOSART_OP_RESCALE && wrong == OTHER_ROUNDING && model->attrs.scale32)
        node->attrs.rounding_mode =
            model->attrs.rounding_mode == TOSART_ROUND_SINGLE ? TOSART_ROUND_DOUBLE : TOSART_ROUND_SINGLE;
    return RESULT(node);
}

ir_tensor *graph_repeat_group(test_graph *g, ir_tensor *first, ir_tensor *result, int count, bool spoil) {
    ir_tensor **parts = NEW_ARRAY(&g->graph->memory, ir_tensor *, count);
    parts[0] = result;
    for (int i = 1; i < count; i++)
        parts[i] = repeat_chain(g, first, result, i,
                                spoil && i == count - 1 ? (flaw)graph_pick(g, OTHER_CHANNELS, FLAWS - 1) : NO_FLAW);
    test_shape shape = shape_of(result);
    shape.dims[CHANNELS] *= count;
    ir_node *concat = graph_op(g, TOSART_OP_CONCAT, result->type, shape, count, parts);
    concat->attrs.axis = CHANNELS;
    return RESULT(concat);
}
