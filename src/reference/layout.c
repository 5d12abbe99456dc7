/* The operators that only move elements. Each is one strided copy, or a few. */
#include <string.h>

#include "reference/evaluation.h"
#include "reference/strided.h"

/* What is being moved: the values, or the scales of block-scaled tensors, whose last axis is shorter. */
typedef struct plane {
    const evaluation *e;
    bool scales;
} plane;

static int64_t along(plane p, int axis, int64_t elements) {
    const ir_tensor *output = output_of(p.e);
    return p.scales && axis == output->rank - 1 ? elements / output->block_size : elements;
}

static const char *source_of(plane p, int index) {
    return (const char *)p.e->inputs[index] + (p.scales ? scales_offset(input_of(p.e, index)) : 0);
}

static char *target_of(plane p) {
    return (char *)p.e->outputs[0] + (p.scales ? scales_offset(output_of(p.e)) : 0);
}

/* A box of `shape`'s size, in the dense layouts of an input and of the output. */
static strided_box box_from(plane p, int index, const ir_tensor *shape) {
    const ir_tensor *input = input_of(p.e, index), *output = output_of(p.e);
    int64_t size = (int64_t)tosart_type_size(p.scales ? output->scale_type : output->type), from = size, to = size;
    strided_box box = {.element_size = size, .rank = shape->rank};
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        box.axes[axis] = (strided_axis){along(p, axis, shape->dims[axis]), from, to};
        from *= along(p, axis, input->dims[axis]);
        to *= along(p, axis, output->dims[axis]);
    }
    return box;
}

static void concatenate(plane p) {
    char *to = target_of(p);
    for (int i = 0; i < p.e->node->inputs.count; i++) {
        strided_box box = box_from(p, i, input_of(p.e, i));
        copy_strided(box, source_of(p, i), to);
        strided_axis joined = box.axes[p.e->node->attrs.axis];
        to += joined.length * joined.to;
    }
}

static void pad(plane p) {
    strided_box box = box_from(p, 0, input_of(p.e, 0));
    strided_box fill = {box.element_size, 1, {{ir_count(output_of(p.e)), 0, box.element_size}}};
    char *to = target_of(p);
    copy_strided(fill, source_of(p, 2), to);
    for (int axis = 0; axis < box.rank; axis++)
        to += int_input(p.e, 1, 2 * axis) * box.axes[axis].to;
    copy_strided(box, source_of(p, 0), to);
}

static void slice(plane p) {
    strided_box box = box_from(p, 0, output_of(p.e));
    const char *from = source_of(p, 0);
    for (int axis = 0; axis < box.rank; axis++)
        from += along(p, axis, int_input(p.e, 1, axis)) * box.axes[axis].from;
    copy_strided(box, from, target_of(p));
}

static void reverse(plane p) {
    strided_box box = box_from(p, 0, output_of(p.e));
    strided_axis *reversed = &box.axes[p.e->node->attrs.axis];
    const char *last = source_of(p, 0) + (reversed->length - 1) * reversed->from;
    reversed->from = -reversed->from;
    copy_strided(box, last, target_of(p));
}

static void tile(plane p) {
    const ir_tensor *input = input_of(p.e, 0), *output = output_of(p.e);
    strided_box box = box_from(p, 0, input);
    for (int axis = box.rank - 1; axis >= 0; axis--) {
        strided_axis one = box.axes[axis];
        box.axes[2 * axis] = (strided_axis){output->dims[axis] / input->dims[axis], 0, one.length * one.to};
        box.axes[2 * axis + 1] = one;
    }
    box.rank *= 2;
    copy_strided(box, source_of(p, 0), target_of(p));
}

static void transpose(plane p) {
    strided_box straight = box_from(p, 0, output_of(p.e)), box = straight;
    for (int axis = 0; axis < box.rank; axis++)
        box.axes[axis].from = straight.axes[p.e->node->attrs.perms.at[axis]].from;
    copy_strided(box, source_of(p, 0), target_of(p));
}

static void copy_whole(const evaluation *e) {
    for (int i = 0; i < e->node->outputs.count; i++)
        memmove(e->outputs[i], e->inputs[i], (size_t)ir_bytes(e->node->outputs.at[i]));
}

void evaluate_layout(evaluation *e) {
    static void (*const movers[TOSART_OP_COUNT])(plane) = {
        [TOSART_OP_CONCAT] = concatenate, [TOSART_OP_PAD] = pad,   [TOSART_OP_SLICE] = slice,
        [TOSART_OP_REVERSE] = reverse,    [TOSART_OP_TILE] = tile, [TOSART_OP_TRANSPOSE] = transpose,
    };
    if (!ir_count(output_of(e)))
        return;
    void (*move)(plane) = movers[e->node->op];
    if (!move) {
        bool only_copies = ir_op(e->node->op)->family != FAMILY_LAYOUT || ir_has_trait(e->node->op, TRAIT_KEEPS_ORDER);
        if (only_copies)
            copy_whole(e);
        else
            report_unknown_operator(e);
        return;
    }
    move((plane){e, .scales = false});
    if (output_of(e)->block_size > 0)
        move((plane){e, .scales = true});
}
