/* The operators that only move elements. Each is one strided copy, or a few. */
#include <string.h>

#include "reference/evaluation.h"
#include "reference/strided.h"

/* The strides, in bytes, of a dense tensor. */
static void dense_strides(const ir_tensor *tensor, int64_t *strides) {
    int64_t stride = (int64_t)tosart_type_size(tensor->type);
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= tensor->dims[axis];
    }
}

/* A box of `shape`'s size, in the layouts of two dense tensors. */
static strided_box box_between(const ir_tensor *source, const ir_tensor *target, const ir_tensor *shape) {
    int64_t from[TOSART_MAX_RANK], to[TOSART_MAX_RANK];
    dense_strides(source, from);
    dense_strides(target, to);
    strided_box box = {.element_size = (int64_t)tosart_type_size(target->type), .rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        box.axes[axis] = (strided_axis){shape->dims[axis], from[axis], to[axis]};
    return box;
}

static void concatenate(const evaluation *e) {
    char *to = e->outputs[0];
    for (int i = 0; i < e->node->inputs.count; i++) {
        strided_box box = box_between(input_of(e, i), output_of(e), input_of(e, i));
        copy_strided(box, e->inputs[i], to);
        strided_axis along = box.axes[e->node->attrs.axis];
        to += along.length * along.to;
    }
}

static void pad(const evaluation *e) {
    strided_box box = box_between(input_of(e, 0), output_of(e), input_of(e, 0));
    strided_box fill = {box.element_size, 1, {{ir_count(output_of(e)), 0, box.element_size}}};
    char *to = e->outputs[0];
    copy_strided(fill, e->inputs[2], to);
    for (int axis = 0; axis < box.rank; axis++)
        to += int_input(e, 1, 2 * axis) * box.axes[axis].to;
    copy_strided(box, e->inputs[0], to);
}

static void slice(const evaluation *e) {
    strided_box box = box_between(input_of(e, 0), output_of(e), output_of(e));
    const char *from = e->inputs[0];
    for (int axis = 0; axis < box.rank; axis++)
        from += int_input(e, 1, axis) * box.axes[axis].from;
    copy_strided(box, from, e->outputs[0]);
}

static void reverse(const evaluation *e) {
    strided_box box = box_between(input_of(e, 0), output_of(e), output_of(e));
    strided_axis *along = &box.axes[e->node->attrs.axis];
    const char *last = (const char *)e->inputs[0] + (along->length - 1) * along->from;
    along->from = -along->from;
    copy_strided(box, last, e->outputs[0]);
}

static void tile(const evaluation *e) {
    strided_box box = box_between(input_of(e, 0), output_of(e), input_of(e, 0));
    for (int axis = box.rank - 1; axis >= 0; axis--) {
        strided_axis one = box.axes[axis];
        box.axes[2 * axis] = (strided_axis){output_of(e)->dims[axis] / one.length, 0, one.length * one.to};
        box.axes[2 * axis + 1] = one;
    }
    box.rank *= 2;
    copy_strided(box, e->inputs[0], e->outputs[0]);
}

static void transpose(const evaluation *e) {
    strided_box straight = box_between(input_of(e, 0), output_of(e), output_of(e)), box = straight;
    for (int axis = 0; axis < box.rank; axis++)
        box.axes[axis].from = straight.axes[e->node->attrs.perms.at[axis]].from;
    copy_strided(box, e->inputs[0], e->outputs[0]);
}

void evaluate_layout(evaluation *e) {
    if (!ir_count(output_of(e)))
        return;
    switch (e->node->op) {
    case TOSART_OP_CONCAT:
        concatenate(e);
        break;
    case TOSART_OP_PAD:
        pad(e);
        break;
    case TOSART_OP_SLICE:
        slice(e);
        break;
    case TOSART_OP_REVERSE:
        reverse(e);
        break;
    case TOSART_OP_TILE:
        tile(e);
        break;
    case TOSART_OP_TRANSPOSE:
        transpose(e);
        break;
    default:
        for (int i = 0; i < e->node->outputs.count; i++)
            memmove(e->outputs[i], e->inputs[i], (size_t)ir_bytes(e->node->outputs.at[i]));
    }
}
