/* Convolutions, matrix products and Fourier transforms. */
#include "verify/rules.h"

enum { MAX_SPATIAL_AXES = 3 };

static bool read_geometry(checker *c, int axes, int64_t *pad, int64_t *stride, int64_t *dilation) {
    const ir_node *node = c->node;
    if (node->op == TOSART_OP_CONV2D_BLOCK_SCALED)
        return read_shape(c, input(c, 5), 4, pad) && read_shape(c, input(c, 6), 2, stride) &&
               read_shape(c, input(c, 7), 2, dilation);
    return read_attribute(c, "pad", node->attrs.pad, 2 * axes, pad) &&
           read_attribute(c, "stride", node->attrs.stride, axes, stride) &&
           (node->op == TOSART_OP_TRANSPOSE_CONV2D ||
            read_attribute(c, "dilation", node->attrs.dilation, axes, dilation));
}

static int64_t spread_window(checker *c, window_axis window, int64_t size) {
    int64_t least_pad = min64(window.pad_before, window.pad_after);
    if (!EXPECT(c, window.stride >= 1, NULL, "a stride must be at least 1", "it is %lld", number(window.stride)) ||
        window.kernel == UNKNOWN ||
        !EXPECT(c, least_pad > -window.kernel, NULL, "out_pad must take away less than the kernel",
                "they are %lld and %lld", number(least_pad), number(window.kernel)))
        return UNKNOWN;
    check_window_level(c, window);
    wide_int result = (wide_int)(size - 1) * window.stride + window.pad_before + window.pad_after + window.kernel;
    if (size == UNKNOWN ||
        !EXPECT(c, result >= 1, NULL, "the output must have at least one position", "it has %lld", number(result)))
        return UNKNOWN;
    return saturate(result);
}

static void expect_depth(checker *c, const ir_tensor *second, int64_t first_depth, int64_t second_depth) {
    EXPECT(c, agree(first_depth, second_depth), second, "both factors must have the same number of channels",
           "they have %lld and %lld", number(first_depth), number(second_depth));
}

/* Checks what goes with the two factors, their scales or their zero points, and returns the second factor. */
static const ir_tensor *check_factors(checker *c) {
    if (!(ir_op(c->node->op)->attributes & ATTR_BLOCK_SIZE)) {
        check_zero_point(c, input(c, c->node->inputs.count - 2));
        check_zero_point(c, input(c, c->node->inputs.count - 1));
        return input(c, 1);
    }
    if (expect_block_size(c)) {
        check_scales(c, input(c, 1), input(c, 0));
        check_scales(c, input(c, 3), input(c, 2));
    }
    return input(c, 2);
}

void check_convolution(checker *c) {
    tosart_op op = c->node->op;
    const ir_tensor *image = input(c, 0), *weights = check_factors(c);
    const ir_tensor *bias = input(c, op == TOSART_OP_CONV2D_BLOCK_SCALED ? 4 : 2);
    int axes = op == TOSART_OP_CONV3D ? 3 : 2, rank = axes + 2;
    if (!expect_rank(c, image, rank) || !expect_rank(c, weights, rank) || !expect_rank(c, bias, 1))
        return;
    bool is_depthwise = op == TOSART_OP_DEPTHWISE_CONV2D;
    const int64_t *kernel = weights->dims + !is_depthwise;
    int64_t channels = is_depthwise ? multiply_dims(weights->dims[2], weights->dims[3]) : weights->dims[0];
    expect_depth(c, weights, image->dims[rank - 1], kernel[axes]);
    EXPECT(c, bias->dims[0] == 1 || agree(bias->dims[0], channels), bias,
           "there must be one bias, or one for each output channel", "there are %lld for %lld", number(bias->dims[0]),
           number(channels));

    int64_t pad[2 * MAX_SPATIAL_AXES], stride[MAX_SPATIAL_AXES], dilation[] = {1, 1, 1};
    int64_t dims[] = {image->dims[0], UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    dims[rank - 1] = channels;
    if (read_geometry(c, axes, pad, stride, dilation))
        for (int64_t i = 0; i < axes; i++) {
            window_axis window = {kernel[i], stride[i], dilation[i], pad[2 * i], pad[2 * i + 1]};
            dims[1 + i] =
                (op == TOSART_OP_TRANSPOSE_CONV2D ? spread_window : slide_window)(c, window, image->dims[1 + i]);
        }
    derive(c, output(c, 0), rank, dims);
}

/* Along the output's `axis` of `rank`; a factor of lower rank lacks the first axes. */
static int64_t batch_size(const ir_tensor *factor, int rank, int axis) {
    return axis < rank - factor->rank ? 1 : factor->dims[axis - (rank - factor->rank)];
}

/* Only the 1.1 draft allows ranks other than 3, and broadcasts. As Arm's model does, this takes them from any file. */
static bool broadcast_batches(checker *c, const ir_tensor *left, const ir_tensor *right, int rank, int64_t *dims) {
    bool is_draft = left->rank != 3 || right->rank != 3;
    for (int axis = 0; axis < rank - 2; axis++) {
        int64_t a = batch_size(left, rank, axis), b = batch_size(right, rank, axis);
        if (!EXPECT(c, agree(a, b) || a == 1 || b == 1, right, "the factors' batch sizes must be equal or 1",
                    "they are %lld and %lld", number(a), number(b)))
            return false;
        is_draft |= !agree(a, b);
        if (b == 1)
            dims[axis] = a;
        else
            dims[axis] = a == 1 ? b : better_known(a, b);
    }
    if (is_draft && !c->found.draft_node)
        c->found.draft_node = c->node;
    return true;
}

static bool expect_matrices(checker *c, const ir_tensor *factor) {
    if (c->node->op == TOSART_OP_MATMUL_T_BLOCK_SCALED)
        return expect_rank(c, factor, 3);
    return EXPECT(c, factor->rank >= 2, factor, "a factor's rank must be at least 2", "it is %d", factor->rank);
}

void check_matmul(checker *c) {
    const ir_tensor *left = input(c, 0), *right = check_factors(c);
    int rank = (int)max64(left->rank, right->rank);
    int64_t dims[TOSART_MAX_RANK];
    if (!expect_matrices(c, left) || !expect_matrices(c, right) || !broadcast_batches(c, left, right, rank, dims))
        return;
    if (c->node->op == TOSART_OP_MATMUL_T_BLOCK_SCALED)
        EXPECT(c, agree(left->dims[0], dims[0]), left, "only the second factor may be broadcast",
               "the first has a batch of 1 for %lld", number(dims[0]));
    bool is_transposed = c->node->op != TOSART_OP_MATMUL;
    const int64_t *a = left->dims + left->rank - 2, *b = right->dims + right->rank - 2;
    expect_depth(c, right, a[1], is_transposed ? b[1] : b[0]);
    dims[rank - 2] = a[0];
    dims[rank - 1] = is_transposed ? b[0] : b[1];
    derive(c, output(c, 0), rank, dims);
}

void check_fft(checker *c) {
    const ir_tensor *real = input(c, 0);
    if (!expect_rank(c, real, 3))
        return;
    for (int axis = 1; axis < 3; axis++) {
        int64_t size = real->dims[axis];
        EXPECT(c, size == UNKNOWN || !(size & (size - 1)), real, "the height and width must be powers of two",
               "one is %lld", number(size));
    }
    int64_t dims[] = {real->dims[0], real->dims[1], real->dims[2]};
    if (c->node->op == TOSART_OP_FFT2D)
        expect_shape(c, input(c, 1), 3, dims, "the real and imaginary parts must have one shape");
    else if (dims[2] != UNKNOWN)
        dims[2] = dims[2] / 2 + 1;
    derive(c, output(c, 0), 3, dims);
    derive(c, output(c, 1), 3, dims);
    c->phase = PHASE_RUN;
    check_level(c, real, "one", max64(real->dims[1], real->dims[2]), "the height and width must be within MAX_KERNEL",
                c->level.kernel);
}
