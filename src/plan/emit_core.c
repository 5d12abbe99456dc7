/* Steps for contractions, pools, reductions and resizes. */
#include <math.h>

#include "base/numbers.h"
#include "ir/queries.h"
#include "plan/planner.h"

/* A convolution gathers this many channels from any layout as fast as a transposing copy would. */
enum { MAX_GATHERED_CHANNELS = 4 };

static int32_t integer_parameter(const ir_tensor *constant) {
    return type_is_float(constant->type) ? 0 : (int32_t)ir_int_at(constant, 0);
}

int64_t core_columns(const core *kernel) {
    if (ir_op(kernel->node->op)->family == FAMILY_REDUCTION)
        return count_after(kernel->node->inputs.at[0], kernel->node->attrs.axis);
    return kernel->result->dims[kernel->result->rank - 1];
}

bool core_takes_epilogue(const core *kernel) {
    return kernel->node->op != TOSART_OP_TRANSPOSE_CONV2D;
}

plan_finish plan_read_finish(arena *memory, tosart_type type, int64_t channels, const ir_node *rescale,
                             const ir_node *clamp) {
    plan_finish finish = {.type = type, .min = INT32_MIN, .max = INT32_MAX, .low = -INFINITY, .high = INFINITY};
    if (rescale) {
        int32_t *multipliers = NEW_ARRAY(memory, int32_t, channels);
        int8_t *shifts = NEW_ARRAY(memory, int8_t, channels);
        for (int64_t channel = 0; channel < channels; channel++) {
            multipliers[channel] = (int32_t)ir_int_at(rescale->inputs.at[1], rescale->attrs.per_channel ? channel : 0);
            shifts[channel] = (int8_t)ir_int_at(rescale->inputs.at[2], rescale->attrs.per_channel ? channel : 0);
        }
        finish.multiplier = multipliers;
        finish.shift = shifts;
        finish.double_round = rescale->attrs.rounding_mode == TOSART_ROUND_DOUBLE;
        finish.zero_point = integer_parameter(rescale->inputs.at[4]);
        finish.min = (int32_t)(clamp ? clamp->attrs.min.i : type_min(type));
        finish.max = (int32_t)(clamp ? clamp->attrs.max.i : type_max(type));
    } else if (clamp) {
        finish.low = (float)clamp->attrs.min.f;
        finish.high = (float)clamp->attrs.max.f;
    }
    return finish;
}

/* `axis` counts spatial axes. */
static plan_axis read_axis(const ir_node *node, int axis, int64_t kernel) {
    const ir_attrs *attrs = &node->attrs;
    return (plan_axis){
        .input = node->inputs.at[0]->dims[axis + 1],
        .output = node->outputs.at[0]->dims[axis + 1],
        .kernel = (int)kernel,
        .stride = attrs->stride.at[axis],
        .dilation = attrs->dilation.count ? attrs->dilation.at[axis] : 1,
        .pad = attrs->pad.at[2 * (size_t)axis],
    };
}

static void read_convolution(planner *p, const ir_node *node, plan_step *step) {
    plan_contraction *c = &step->contraction;
    const ir_tensor *input = node->inputs.at[0];
    const int64_t *kernel = node->inputs.at[1]->dims;
    c->bias = view_of(p, node->inputs.at[2]);
    view_broadcast(&c->bias, &node->outputs.at[0]->dims[input->rank - 1]);
    c->local_bound = node->attrs.local_bound;
    if (node->op == TOSART_OP_DEPTHWISE_CONV2D || node->attrs.group_channels) {
        step->kind = STEP_DEPTHWISE;
        c->input = row_view_of(p, input);
        if (node->attrs.group_channels)
            view_transpose(&c->weights, (int32_t[]){1, 2, 0, 3});
        c->height = read_axis(node, 0, c->weights.dims[0]);
        c->width = read_axis(node, 1, c->weights.dims[1]);
        return;
    }
    step->kind = STEP_CONVOLUTION;
    c->input = input->dims[input->rank - 1] <= MAX_GATHERED_CHANNELS ? view_of(p, input) : row_view_of(p, input);
    int height = node->op == TOSART_OP_CONV3D ? 1 : 0;
    c->height = read_axis(node, height, kernel[height + 1]);
    c->width = read_axis(node, height + 1, kernel[height + 2]);
    if (node->op == TOSART_OP_CONV3D) {
        c->depth = read_axis(node, 0, kernel[1]);
    } else {
        view_insert_axis(&c->input, 1, 1, c->input.strides[0]);
        view_insert_axis(&c->weights, 1, 1, c->weights.strides[0]);
    }
}

static void read_weights(planner *p, const ir_tensor *weights, plan_contraction *c) {
    if (!state_of(p, weights)->stays_coded) {
        c->weights = view_of(p, weights);
        return;
    }
    c->weights = view_of(p, weights->producer->inputs.at[0]);
    c->weight_scales = view_of(p, weights->producer->inputs.at[1]);
    view_broadcast(&c->weight_scales, (int64_t[]){weights->dims[0], c->weight_scales.dims[1]});
}

static void read_contraction(planner *p, const core *kernel, plan_step *step) {
    const ir_node *node = kernel->node;
    const plan_axis unit = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    plan_contraction *c = &step->contraction;
    *c = (plan_contraction){
        .input_zero_point = integer_parameter(node->inputs.at[ir_zero_points(node->op)]),
        .weight_zero_point = integer_parameter(node->inputs.at[ir_zero_points(node->op) + 1]),
        .has_int4_weights = node->inputs.at[1]->type == TOSART_INT4,
        .depth = unit,
        .height = unit,
        .width = unit,
        .finish =
            plan_read_finish(p->memory, kernel->result->type, core_columns(kernel), kernel->rescale, kernel->clamp),
    };
    read_weights(p, node->inputs.at[1], c);
    c->finish.check = kernel->finish_check;
    if (node->op != TOSART_OP_MATMUL) {
        read_convolution(p, node, step);
        return;
    }
    step->kind = STEP_MATMUL;
    c->input = row_view_of(p, node->inputs.at[0]);
    int64_t batch = node->outputs.at[0]->dims[0];
    view_broadcast(&c->input, (int64_t[]){batch, c->input.dims[1], c->input.dims[2]});
    view_broadcast(&c->weights, (int64_t[]){batch, c->weights.dims[1], c->weights.dims[2]});
}

static void read_pool(planner *p, const ir_node *node, plan_step *step) {
    bool average = node->op == TOSART_OP_AVG_POOL2D;
    step->kind = STEP_POOL;
    step->pool = (plan_pool){
        .average = average,
        .input = row_view_of(p, node->inputs.at[0]),
        .height = read_axis(node, 0, node->attrs.kernel.at[0]),
        .width = read_axis(node, 1, node->attrs.kernel.at[1]),
        .input_zero_point = average ? integer_parameter(node->inputs.at[1]) : 0,
        .output_zero_point = average ? integer_parameter(node->inputs.at[2]) : 0,
        .nan_mode = node->attrs.nan_mode,
    };
}

static void read_resize(planner *p, const ir_node *node, plan_step *step) {
    const ir_tensor *scale = node->inputs.at[1], *offset = node->inputs.at[2];
    step->kind = STEP_RESIZE;
    step->resize = (plan_resize){
        .input = row_view_of(p, node->inputs.at[0]),
        .mode = node->attrs.resize_mode,
        .scale_y_n = (int32_t)ir_int_at(scale, 0),
        .scale_y_d = (int32_t)ir_int_at(scale, 1),
        .scale_x_n = (int32_t)ir_int_at(scale, 2),
        .scale_x_d = (int32_t)ir_int_at(scale, 3),
        .offset_y = (int32_t)ir_int_at(offset, 0),
        .offset_x = (int32_t)ir_int_at(offset, 1),
    };
}

static void read_reduce(planner *p, const core *kernel, plan_step *step) {
    const ir_node *node = kernel->node;
    int64_t inner = core_columns(kernel), outer = ir_count(kernel->result) / inner;
    step->kind = STEP_REDUCE;
    step->reduce = (plan_reduce){node->op, dense_view_of(p, node->inputs.at[0]), node->attrs.nan_mode};
    view_reshape(&step->reduce.input, 3, (int64_t[]){outer, node->inputs.at[0]->dims[node->attrs.axis], inner});
    step->output = view_dense(0, kernel->result->type, 2, (int64_t[]){outer, inner});
}

/* Reads the operands, which may first take copies. The output has its shape and type but no place yet. */
static plan_step read_core(planner *p, const core *kernel) {
    const ir_node *node = kernel->node;
    const ir_tensor *result = kernel->result;
    plan_step step = {
        .tensor = result,
        .output = view_dense(0, result->type, result->rank, result->dims),
        .operations = ir_operations(node),
        .operators = arena_printf(p->memory, "%s%s%s", tosart_op_name(node->op), kernel->rescale ? "+RESCALE" : "",
                                  kernel->clamp ? "+CLAMP" : ""),
    };
    ir_family family = ir_op(node->op)->family;
    if (family == FAMILY_CONTRACTION)
        read_contraction(p, kernel, &step);
    else if (family == FAMILY_WINDOW)
        read_pool(p, node, &step);
    else if (family == FAMILY_REDUCTION)
        read_reduce(p, kernel, &step);
    else if (node->op == TOSART_OP_RESIZE)
        read_resize(p, node, &step);
    else
        plan_refuse_operator(node->op);
    if (step.kind == STEP_CONVOLUTION && step.output.rank == 4)
        view_insert_axis(&step.output, 1, 1, step.output.strides[0]);
    return step;
}

/* Outputs `phase`, `phase + stride` and so on of a transposed convolution are a plain convolution with every
 * stride-th tap, backwards. Narrows the step to those; returns false if no tap reaches them. */
static bool take_phase(plan_step *step, plan_axis *axis, int view_axis, int64_t phase) {
    int64_t stride = axis->stride, reach = floor_div(phase - axis->pad, stride);
    int64_t first_tap = phase - axis->pad - reach * stride, taps = max64(ceil_div(axis->kernel - first_tap, stride), 0);
    *axis = (plan_axis){
        axis->input, ceil_div(axis->output - phase, stride), (int)max64(taps, 1), 1, 1, (int)(taps - 1 - reach)};
    view_slice(&step->output, view_axis, phase, axis->output, stride);
    view_slice(&step->contraction.weights, view_axis, taps ? first_tap + (taps - 1) * stride : 0, axis->kernel,
               -stride);
    return taps > 0;
}

/* Weights that add nothing, for outputs that are only their bias. */
static plan_view idle_weights(planner *p, const ir_node *node, plan_view like) {
    plan_view view = view_of(p, node->inputs.at[4]);
    view.rank = 0;
    for (int axis = 0; axis < like.rank; axis++)
        view_insert_axis(&view, axis, like.dims[axis], 0);
    return view;
}

static void emit_phases(planner *p, const ir_node *node, const plan_step *whole) {
    const plan_contraction *c = &whole->contraction;
    for (int64_t y = 0; y < min64(c->height.stride, c->height.output); y++) {
        for (int64_t x = 0; x < min64(c->width.stride, c->width.output); x++) {
            plan_step step = *whole;
            plan_contraction *part = &step.contraction;
            bool reached = take_phase(&step, &part->height, 2, y);
            if (!(take_phase(&step, &part->width, 3, x) && reached)) {
                part->weights = idle_weights(p, node, part->weights);
                /* Every tap in the padding, so that an infinite input cannot make a NaN. */
                part->height.pad = (int)(part->height.output + part->height.kernel);
            }
            step.operations = 2 * (double)view_count(&step.output) * (double)view_count(&part->weights) /
                              (double)part->weights.dims[0];
            PUSH(p->memory, p->plan->steps, step);
        }
    }
}

void emit_core(planner *p, const core *kernel, const plan_expression *epilogue, const fusion *members) {
    plan_step step = read_core(p, kernel);
    if (epilogue) {
        step.expression = epilogue;
        step.tensor = members->nodes.at[0]->outputs.at[0];
        step.output.buffer = epilogue->output.buffer;
        step.operators = describe_fusion(p, step.operators, members, &step.operations);
    } else {
        step.output = destination(p, kernel->result, step.output.rank, step.output.dims);
    }
    if (kernel->node->op == TOSART_OP_TRANSPOSE_CONV2D)
        emit_phases(p, kernel->node, &step);
    else
        PUSH(p->memory, p->plan->steps, step);
    /* Results come in the order of their nodes, which a core that waited in vain for an epilogue has left. */
    if (epilogue || !members)
        complete(p);
}
