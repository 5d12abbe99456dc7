/* The tensors at which the quantized model is watched, and what its graph says of them. */
#include <math.h>
#include <tosart/arrays.h>

#include "analysis/blame/study.h"
#include "analysis/summary.h"
#include "ir/queries.h"

static bool keeps_scale(const ir_node *node) {
    return only_moves(node) || node->op == TOSART_OP_CLAMP;
}

static bool reads_two_tensors(const ir_node *node) {
    return ir_op(node->op)->family == FAMILY_CONTRACTION;
}

/* By tensor id: the constant that an operator takes as its zero point, or NULL. */
static const ir_tensor **find_zero_points(arena *memory, const subject *model) {
    const ir_tensor **found = NEW_ARRAY(memory, const ir_tensor *, model->model->graph.tensors.count);
    const ir_nodes *nodes = &model->block->nodes;
    for (int n = nodes->count - 1; n >= 0; n--) {
        const ir_node *node = nodes->at[n];
        int first = ir_zero_points(node->op);
        if (first) {
            const ir_tensor *second = reads_two_tensors(node) ? node->inputs.at[1] : node->outputs.at[0];
            found[node->inputs.at[0]->id] = node->inputs.at[first];
            found[second->id] = node->inputs.at[first + 1];
        } else if (keeps_scale(node) && found[node->outputs.at[0]->id]) {
            for (int i = 0; i < node->inputs.count; i++)
                found[node->inputs.at[i]->id] = found[node->outputs.at[0]->id];
        }
    }
    for (int n = 0; n < nodes->count; n++) {
        const ir_node *node = nodes->at[n];
        if (keeps_scale(node) && !found[node->outputs.at[0]->id])
            found[node->outputs.at[0]->id] = found[node->inputs.at[0]->id];
    }
    return found;
}

static size_t stride_of(shape whole, int axis) {
    size_t stride = 1;
    for (int inner = axis + 1; inner < whole.rank; inner++)
        stride *= (size_t)whole.dims[inner];
    return stride;
}

static int channel_axis_after(const subject *model, const ir_node *node, const int *axes) {
    const ir_tensor *operand = varying_operand(model, node);
    shape result = shape_of(model, node->outputs.at[0]);
    ir_family family = ir_op(node->op)->family;
    if (!operand || family == FAMILY_CONTRACTION || family == FAMILY_WINDOW || axes[operand->id] < 0)
        return result.rank - 1;
    shape given = shape_of(model, operand);
    int given_axis = axes[operand->id];
    for (int axis = 0; axis < result.rank; axis++) {
        bool is_same = given.rank == result.rank && axis == given_axis;
        if (node->op == TOSART_OP_TRANSPOSE)
            is_same = node->attrs.perms.at[axis] == given_axis;
        else if (node->op == TOSART_OP_RESHAPE)
            is_same =
                result.dims[axis] == given.dims[given_axis] && stride_of(result, axis) == stride_of(given, given_axis);
        if (is_same)
            return axis;
    }
    return result.rank - 1;
}

/* By tensor id; -1 for none. Convolutions put channels last, and a picture has fewer channels than columns. */
static int *find_channel_axes(arena *memory, const subject *model) {
    int *axes = NEW_ARRAY(memory, int, model->model->graph.tensors.count);
    for (int id = 0; id < model->model->graph.tensors.count; id++)
        axes[id] = -1;
    for (int i = 0; i < model->block->inputs.count; i++) {
        shape input = shape_of(model, model->block->inputs.at[i]);
        axes[model->block->inputs.at[i]->id] = input.rank == 4 && input.dims[1] < input.dims[3] ? 1 : input.rank - 1;
    }
    for (int n = 0; n < model->block->nodes.count; n++) {
        const ir_node *node = model->block->nodes.at[n];
        if (node->outputs.count && model->shaped[node->outputs.at[0]->id])
            axes[node->outputs.at[0]->id] = channel_axis_after(model, node, axes);
    }
    return axes;
}

/* A layer ends after its CLAMP. */
static ir_tensors find_watched(arena *memory, const subject *model) {
    int *uses = ir_count_uses(memory, &model->model->graph);
    bool *is_unfinished = NEW_ARRAY(memory, bool, model->model->graph.tensors.count);
    for (int i = 0; i < model->results.count; i++) {
        const ir_node *node = model->results.at[i]->producer;
        if (node->op == TOSART_OP_CLAMP && uses[node->inputs.at[0]->id] == 1)
            is_unfinished[node->inputs.at[0]->id] = true;
    }
    ir_tensors watched = {0};
    for (int i = 0; i < model->block->inputs.count; i++)
        PUSH(memory, watched, model->block->inputs.at[i]);
    for (int i = 0; i < model->results.count; i++)
        if (!is_unfinished[model->results.at[i]->id])
            PUSH(memory, watched, model->results.at[i]);
    return watched;
}

static point make_point(const subject *model, const ir_tensor *tensor, const tosart_encoding *encoding, int axis,
                        const ir_tensor *zero_point) {
    shape whole = shape_of(model, tensor);
    point made = {
        .tensor = tensor,
        .type = tosart_value_type(encoding),
        .count = subject_count(model, tensor),
        .channels = axis < 0 ? 1 : (size_t)whole.dims[axis],
        .channel_stride = axis < 0 ? 1 : stride_of(whole, axis),
        .lowest = -INFINITY,
        .highest = INFINITY,
        .scale = 1,
        .is_scale_known = true,
        .is_zero_point_known = true,
    };
    if (!is_integer_point(&made))
        return made;
    made.lowest = (float)type_min(made.type);
    made.highest = (float)type_max(made.type);
    if (encoding->quantization.count == 1 && encoding->quantization.scales[0] > 0) {
        made.scale = encoding->quantization.scales[0];
        made.zero_point = (double)encoding->quantization.zero_points[0];
        return made;
    }
    made.is_scale_known = false;
    made.is_zero_point_known = zero_point && ir_is_constant(zero_point) && zero_point->type == tensor->type;
    if (made.is_zero_point_known)
        made.zero_point = (double)load_int(made.type, zero_point->data, 0);
    return made;
}

tosart_status find_points(study *self, tosart_error *error) {
    const subject *model = &self->quantized;
    ir_tensors watched = find_watched(self->memory, model);
    tosart_tensor_info *infos = NEW_ARRAY(self->memory, tosart_tensor_info, watched.count);
    tosart_encoding *encodings = NEW_ARRAY(self->memory, tosart_encoding, watched.count);
    for (int i = 0; i < watched.count; i++)
        infos[i] = ir_describe(model->shaped[model->shown[watched.at[i]->id]->id]);
    TRY(tosart_model_encodings(model->model, infos, (size_t)watched.count, encodings, error));

    const ir_tensor **zero_points = find_zero_points(self->memory, model);
    const int *axes = find_channel_axes(self->memory, model);
    size_t largest = 0;
    for (int i = 0; i < watched.count; i++) {
        int id = watched.at[i]->id;
        PUSH(self->memory, self->points, make_point(model, watched.at[i], &encodings[i], axes[id], zero_points[id]));
        largest = self->points.at[i].count > largest ? self->points.at[i].count : largest;
    }
    self->room[0] = NEW_ARRAY(self->memory, float, largest);
    self->room[1] = NEW_ARRAY(self->memory, float, largest);
    return TOSART_OK;
}

const float *point_levels(const study *self, const point *at, const void *elements) {
    float *levels = self->room[0];
    if (at->type == TOSART_INT8) {
        for (size_t i = 0; i < at->count; i++)
            levels[i] = ((const int8_t *)elements)[i];
        return levels;
    }
    double block[VALUE_BLOCK];
    for (size_t done = 0; done < at->count; done += VALUE_BLOCK) {
        size_t length = load_block(at->type, elements, at->count, done, block);
        for (size_t i = 0; i < length; i++)
            levels[done + i] = (float)block[i];
    }
    return levels;
}

const float *point_values(const study *self, const point *at, const void *elements, float *values) {
    const float *levels = layout_apply(&at->order, point_levels(self, at, elements), self->room[1]);
    float scale = (float)at->scale, zero_point = (float)at->zero_point;
    for (size_t i = 0; i < at->count; i++)
        values[i] = (levels[i] - zero_point) * scale;
    return levels;
}
