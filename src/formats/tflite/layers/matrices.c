/* FULLY_CONNECTED and BATCH_MATMUL. */
#include "base/numbers.h"
#include "formats/tflite/fixed_point.h"
#include "formats/tflite/layers/product.h"

enum { INPUT, WEIGHTS, BIAS };

static bool micro_has_fully_connected(const tfl_tensor *input, const tfl_tensor *weights) {
    if (weights->file_type == TFL_INT4)
        return input->file_type == TFL_INT8 && weights->quantization.count == 1;
    return weights->file_type == TFL_INT8;
}

static void lower_fully_connected(lowering *l) {
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEP_DIMS, ASYMMETRIC, BIAS_TYPE };
    if (tfl_byte_option(l, WEIGHTS_FORMAT, 0))
        tfl_unsupported(l, "weights in a shuffled format are not supported");
    const tfl_tensor *input = tfl_input(l, INPUT), *weights = tfl_input(l, WEIGHTS);
    tfl_product product = {
        .input = input,
        .weights = weights,
        .bias = tfl_optional_input(l, BIAS),
        .output = tfl_output(l, 0),
        .rounds_once = !micro_has_fully_connected(input, weights), /* as LiteRT's does */
        .uses_weight_zero_point = weights->quantization.count == 1,
        .prefers_int32_sums = tfl_byte_option(l, BIAS_TYPE, TFL_FLOAT32) == TFL_INT32,
        .asymmetric = tfl_byte_option(l, ASYMMETRIC, false),
    };
    const int64_t *dims = tfl_ranked_input(l, WEIGHTS, 2)->dims;
    ir_tensor *x = input->value, *rows = tfl_reshape(l, x, TFL_DIMS(-1, dims[1]));
    ir_tensor *y = tfl_activate(l, tfl_dense(l, product, rows), product.output, tfl_byte_option(l, ACTIVATION, 0));
    const ir_tensor *model = tfl_byte_option(l, KEEP_DIMS, false) ? x : rows;
    tfl_set_output(l, 0, tfl_reshape_rows(l, y, tfl_axis(l, -1, model->rank), model->dims));
}

static ir_tensor *swap_last_axes(lowering *l, ir_tensor *x) {
    int64_t *perms = NEW_ARRAY(l->scratch, int64_t, x->rank);
    for (int axis = 0; axis < x->rank - 2; axis++)
        perms[axis] = axis;
    perms[x->rank - 2] = x->rank - 1;
    perms[x->rank - 1] = x->rank - 2;
    return tfl_transpose(l, x, x->rank, perms);
}

/* As [batch, rows, columns], after the leading axes have been broadcast to `batch_dims`. */
static ir_tensor *as_matrices(lowering *l, ir_tensor *x, const int64_t *batch_dims) {
    int64_t *dims = arena_copy(l->scratch, x->dims, (size_t)x->rank * sizeof *dims);
    for (int axis = 0; axis < x->rank - 2; axis++)
        dims[axis] = batch_dims[axis];
    return tfl_reshape(l, tfl_broadcast(l, x, x->rank, dims), TFL_DIMS(-1, dims[x->rank - 2], dims[x->rank - 1]));
}

/* Both factors are [batch, rows, columns]. */
static ir_tensor *multiply_batches(lowering *l, tfl_product product, ir_tensor *left, ir_tensor *right) {
    tfl_tensor weights = *product.weights;
    weights.value = left->type == TOSART_INT16 ? tfl_cast(l, right, TOSART_INT16) : right;
    product.weights = &weights;
    product.channel_axis = 2;
    tfl_factors factors = tfl_prepare_factors(l, &product, tfl_reshape(l, left, TFL_DIMS(-1, left->dims[2])));
    ir_tensor *sums = tfl_emit(l, TOSART_OP_MATMUL, factors.sum_type, NULL,
                               TFL_TENSORS(tfl_reshape_like(l, factors.input, left), factors.weights,
                                           factors.input_zero_point, factors.weight_zero_point));
    if (factors.row_scales)
        factors.row_scales = tfl_reshape(l, factors.row_scales, TFL_DIMS(left->dims[0], left->dims[1], 1));
    return tfl_scale_sums(l, &product, &factors, sums, 0);
}

/* int8 to int32 takes the integers as they are. */
static ir_tensor *multiply_integers(lowering *l, ir_tensor *left, ir_tensor *right) {
    ir_tensor *zero = tfl_scalar(l, TOSART_INT8, 0);
    return tfl_emit(l, TOSART_OP_MATMUL, TOSART_INT32, NULL, TFL_TENSORS(left, right, zero, zero));
}

static ir_tensor *multiply(lowering *l, tfl_product product, ir_tensor *left, ir_tensor *right, const int64_t *dims) {
    int last = left->rank - 1;
    if (product.output->type == TOSART_INT32)
        return multiply_integers(l, as_matrices(l, left, dims), as_matrices(l, right, dims));
    if (tfl_span(right, 0, last - 1) > 1 || right->type == TOSART_INT16)
        return multiply_batches(l, product, as_matrices(l, left, dims), as_matrices(l, right, dims));
    /* One matrix serves all rows. */
    tfl_tensor weights = *product.weights;
    weights.value = swap_last_axes(l, tfl_reshape(l, right, 2, right->dims + last - 1));
    product.weights = &weights;
    return tfl_dense(l, product, tfl_reshape(l, left, TFL_DIMS(-1, left->dims[last])));
}

static void lower_batch_matmul(lowering *l) {
    enum { ADJOINT_LEFT, ADJOINT_RIGHT, ASYMMETRIC };
    tfl_product product = {
        .input = tfl_input(l, INPUT),
        .weights = tfl_input(l, WEIGHTS),
        .output = tfl_output(l, 0),
        .uses_weight_zero_point = true,
        .asymmetric = tfl_byte_option(l, ASYMMETRIC, false),
    };
    ir_tensor *left = product.input->value, *right = product.weights->value;
    TFL_EXPECT(l, left->rank >= 2 && right->rank >= 2, "the factors need 2 axes or more, but are %s and %s",
               ir_spell(left).text, ir_spell(right).text);
    int rank = (int)max64(left->rank, right->rank);
    left = tfl_raise_rank(l, tfl_byte_option(l, ADJOINT_LEFT, false) ? swap_last_axes(l, left) : left, rank);
    right = tfl_raise_rank(l, tfl_byte_option(l, ADJOINT_RIGHT, false) ? swap_last_axes(l, right) : right, rank);
    int64_t *dims = arena_copy(l->scratch, left->dims, (size_t)rank * sizeof *dims);
    for (int axis = 0; axis < rank - 2; axis++)
        dims[axis] = max64(left->dims[axis], right->dims[axis]);
    tfl_set_output(l, 0, tfl_reshape_rows(l, multiply(l, product, left, right, dims), rank - 1, dims));
}

const tfl_operator tfl_matrix_products[] = {
    {"BATCH_MATMUL", lower_batch_matmul, 2, 2, 1, .types = TFL_TYPE(FLOAT32) | TFL_TYPE(INT8) | TFL_TYPE(INT16)},
    {"FULLY_CONNECTED", lower_fully_connected, 2, 3, 1, .types = TFL_TYPE(FLOAT32) | TFL_QUANTIZED_TYPES,
     .note = "no shuffled or int16 weights"},
    {0},
};
