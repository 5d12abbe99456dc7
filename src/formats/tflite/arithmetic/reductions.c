/* Reductions over a list of axes, and ARG_MAX and ARG_MIN. */
#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"

enum { KEEP_DIMS_OPTION };

typedef struct reduction {
    ir_tensor *input; /* with neighbouring axes joined where both are reduced or both are kept */
    bool is_reduced[TOSART_MAX_RANK];
    int rank;
    int64_t dims[TOSART_MAX_RANK]; /* of the result */
    int64_t terms;                 /* of each of its elements */
} reduction;

static void join_axes(lowering *l, reduction *r, ir_tensor *x, const bool *is_reduced) {
    int64_t dims[TOSART_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if (!rank || r->is_reduced[rank - 1] != is_reduced[axis]) {
            r->is_reduced[rank] = is_reduced[axis];
            dims[rank++] = 1;
        }
        dims[rank - 1] = saturating_mul(dims[rank - 1], x->dims[axis]);
    }
    r->input = r->terms ? tfl_reshape(l, x, rank, dims) : x;
}

static reduction read_reduction(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    tfl_ints axes = tfl_input_ints(l, 1);
    bool is_reduced[TOSART_MAX_RANK] = {false};
    for (int i = 0; i < axes.count && x->rank > 0; i++)
        is_reduced[tfl_axis(l, axes.at[i], x->rank)] = true;
    bool keeps_dims = tfl_byte_option(l, KEEP_DIMS_OPTION, false);
    reduction r = {.terms = 1};
    for (int axis = 0; axis < x->rank; axis++) {
        if (is_reduced[axis])
            r.terms = saturating_mul(r.terms, x->dims[axis]);
        if (!is_reduced[axis] || keeps_dims)
            r.dims[r.rank++] = is_reduced[axis] ? 1 : x->dims[axis];
    }
    join_axes(l, &r, x, is_reduced);
    return r;
}

/* TOSA has no product of integers, so one half of the axis is multiplied by the other until one element is left. */
static ir_tensor *integer_product(lowering *l, ir_tensor *x, int axis) {
    while (x->dims[axis] > 1) {
        int64_t half = ceil_div(x->dims[axis], 2);
        x = tfl_pad_axis(l, x, axis, 0, x->dims[axis] % 2, tfl_scalar(l, x->type, 1));
        ir_tensor *first = tfl_slice_axis(l, x, axis, 0, half);
        x = times(l, first, tfl_slice_axis(l, x, axis, half, half));
    }
    return x;
}

/* `x` has the shape of r->input. */
static ir_tensor *reduce(lowering *l, const reduction *r, tosart_op op, ir_tensor *x) {
    if (!r->terms) {
        if (op != TOSART_OP_REDUCE_SUM && op != TOSART_OP_REDUCE_PRODUCT)
            tfl_unsupported(l, "it reduces no elements");
        return tfl_filled(l, x->type, r->rank, r->dims, op == TOSART_OP_REDUCE_SUM ? 0 : 1);
    }
    bool multiplies_integers = op == TOSART_OP_REDUCE_PRODUCT && !type_is_float(x->type);
    for (int axis = 0; axis < x->rank; axis++)
        if (r->is_reduced[axis] && x->dims[axis] > 1)
            x = multiplies_integers ? integer_product(l, x, axis) : tfl_reduce(l, op, x, axis);
    return tfl_reshape(l, x, r->rank, r->dims);
}

static void lower_reduction(lowering *l) {
    reduction r = read_reduction(l);
    tfl_set_output(l, 0, reduce(l, &r, l->row->variant, r.input));
}

/* A sum reads bytes directly if a RESCALE by 1 is all that stands before it. */
static ir_tensor *quantized_sum(lowering *l, const reduction *r, tfl_multiplier multiplier) {
    tfl_tensor input = *tfl_input(l, 0);
    input.value = r->input;
    ir_tensor *terms = tfl_requantize_tensor(l, &input, tfl_quantize_multiplier(l, 1), TFL_PLAIN_INT32);
    ir_tensor *sum = reduce(l, r, TOSART_OP_REDUCE_SUM, terms);
    return tfl_requantize(l, sum, saturating_mul(r->terms, tfl_centered_bound(&input)), 1, &multiplier,
                          tfl_destination_of(tfl_output(l, 0), TFL_NONE));
}

static bool has_narrow_input(const lowering *l) {
    return type_bits(tfl_input(l, 0)->type) < 32;
}

/* An int32 sum may wrap, which TOSA's must not. Up to 32,768 halves of its terms cannot. */
static ir_tensor *wrapping_sum(lowering *l, const reduction *r, ir_tensor *x) {
    ir_tensor *high = reduce(l, r, TOSART_OP_REDUCE_SUM, shift_right_number(l, x, 16));
    ir_tensor *low = reduce(l, r, TOSART_OP_REDUCE_SUM, bit_and_number(l, x, UINT16_MAX));
    return tfl_wrapping_add(l, shift_left_number(l, high, 16), low);
}

static void lower_sum(lowering *l) {
    reduction r = read_reduction(l);
    ir_tensor *x = r.input;
    if (has_narrow_input(l))
        tfl_set_output(l, 0, quantized_sum(l, &r, tfl_scale_ratio(l)));
    else if (x->type == TOSART_INT32 && r.terms > 0 && r.terms <= -INT16_MIN)
        tfl_set_output(l, 0, wrapping_sum(l, &r, x));
    else
        tfl_set_output(l, 0, reduce(l, &r, TOSART_OP_REDUCE_SUM, x));
}

/* The kernel divides the multiplier by the count, and truncates. */
static tfl_multiplier divided(tfl_multiplier multiplier, int64_t count) {
    int bits = (int)min64(63 - __builtin_clzll((uint64_t)count), min64(32, 31 + multiplier.shift));
    return (tfl_multiplier){(int32_t)(((int64_t)multiplier.value << bits) / count), multiplier.shift - bits};
}

static void lower_mean(lowering *l) {
    reduction r = read_reduction(l);
    TFL_EXPECT(l, r.terms > 0, "it takes the mean of no elements");
    if (has_narrow_input(l)) {
        tfl_set_output(l, 0, quantized_sum(l, &r, divided(tfl_scale_ratio(l), r.terms)));
        return;
    }
    ir_tensor *x = r.input;
    ir_tensor *sum = reduce(l, &r, TOSART_OP_REDUCE_SUM, x->type == TOSART_INT32 ? tfl_cast(l, x, TOSART_INT64) : x);
    tfl_set_output(l, 0, tfl_cast(l, tfl_quotient(l, sum, tfl_scalar(l, sum->type, (double)r.terms)), x->type));
}

/* In TOSA 1.0, ARGMAX takes no int32: it finds the first mark of the greatest value instead. */
static void set_index_of_greatest(lowering *l, ir_tensor *x) {
    int axis = tfl_axis(l, tfl_input_int(l, 1), x->rank);
    tfl_expect_output_among(l, INDEX_TYPES);
    if (x->type == TOSART_INT32 || x->type == TOSART_INT64)
        x = equals(l, x, tfl_reduce(l, TOSART_OP_REDUCE_MAX, x, axis));
    if (x->type == TOSART_BOOL)
        x = tfl_cast(l, x, TOSART_INT8);
    tfl_set_output(l, 0, tfl_cast(l, tfl_reduce(l, TOSART_OP_ARGMAX, x, axis), tfl_output(l, 0)->type));
}

static void lower_arg_max(lowering *l) {
    set_index_of_greatest(l, tfl_input(l, 0)->value);
}

static void lower_arg_min(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    tosart_op reversal = type_is_float(x->type) ? TOSART_OP_NEGATE : TOSART_OP_BITWISE_NOT;
    set_index_of_greatest(l, tfl_unary(l, x->type == TOSART_BOOL ? TOSART_OP_LOGICAL_NOT : reversal, x));
}

const tfl_operator tfl_reduction_operators[] = {
    {"MEAN", lower_mean, 2, 2, 1, .types = NUMBER_TYPES},
    {"SUM", lower_sum, 2, 2, 1, .types = NUMBER_TYPES},
    {"REDUCE_PROD", lower_reduction, 2, 2, 1, FLOAT_TYPES | INDEX_TYPES, .variant = TOSART_OP_REDUCE_PRODUCT},
    {"REDUCE_MAX", lower_reduction, 2, 2, 1, NUMBER_TYPES, .variant = TOSART_OP_REDUCE_MAX},
    {"REDUCE_MIN", lower_reduction, 2, 2, 1, NUMBER_TYPES, .variant = TOSART_OP_REDUCE_MIN},
    {"REDUCE_ANY", lower_reduction, 2, 2, 1, TFL_TYPE(BOOL), .variant = TOSART_OP_REDUCE_ANY},
    {"REDUCE_ALL", lower_reduction, 2, 2, 1, TFL_TYPE(BOOL), .variant = TOSART_OP_REDUCE_ALL},
    {"ARG_MAX", lower_arg_max, 2, 2, 1, .types = NUMBER_TYPES | TFL_TYPE(BOOL)},
    {"ARG_MIN", lower_arg_min, 2, 2, 1, .types = NUMBER_TYPES | TFL_TYPE(BOOL)},
    {0},
};
