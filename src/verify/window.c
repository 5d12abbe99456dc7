/* Pools, RESIZE, and the window arithmetic that convolutions share. */
#include "verify/rules.h"

bool read_attribute(checker *c, const char *name, ir_ints attribute, int count, int64_t *values) {
    if (!EXPECT(c, attribute.count == count, NULL, "an attribute's length must suit the operator",
                "%s has %d values, not %d", name, attribute.count, count))
        return false;
    for (int i = 0; i < count; i++)
        values[i] = attribute.at[i];
    return true;
}

void check_window_level(checker *c, window_axis window) {
    static const char rule[] = "a kernel and its padding must be within MAX_KERNEL";
    check_phase phase = c->phase;
    c->phase = PHASE_RUN;
    check_level(c, NULL, window.dilation > 1 ? "the dilated kernel" : "the kernel",
                (wide_int)window.kernel * window.dilation, rule, c->level.kernel);
    check_level(c, NULL, "the padding", max64(window.pad_before, window.pad_after), rule, c->level.kernel);
    check_level(c, NULL, "it", window.stride, "a stride must be within MAX_STRIDE", c->level.stride);
    c->phase = phase;
}

/* The number of steps of `step` that cover `span` exactly, plus one. */
static int64_t count_positions(checker *c, wide_int span, int64_t step) {
    if (EXPECT(c, span >= 0, input(c, 0), "the output must have at least one position", "the input is %lld too short",
               number(-span)) &&
        EXPECT(c, span % step == 0, input(c, 0), "the positions must cover the input exactly",
               "%lld is not a multiple of %lld", number(span), number(step)))
        return saturate(span / step + 1);
    return UNKNOWN;
}

int64_t slide_window(checker *c, window_axis window, int64_t size) {
    int64_t least_pad = min64(window.pad_before, window.pad_after);
    bool is_legal =
        EXPECT(c, window.stride >= 1, NULL, "a stride must be at least 1", "it is %lld", number(window.stride));
    is_legal &=
        EXPECT(c, window.dilation >= 1, NULL, "a dilation must be at least 1", "it is %lld", number(window.dilation));
    is_legal &= EXPECT(c, least_pad >= 0, NULL, "padding must not be negative", "it is %lld", number(least_pad));
    if (!is_legal)
        return UNKNOWN;
    check_window_level(c, window);
    if (size == UNKNOWN || window.kernel == UNKNOWN)
        return UNKNOWN;
    wide_int padded = (wide_int)size + window.pad_before + window.pad_after;
    return count_positions(c, padded - 1 - (wide_int)(window.kernel - 1) * window.dilation, window.stride);
}

static bool read_pool(checker *c, int64_t *kernel, int64_t *stride, int64_t *pad) {
    const ir_node *node = c->node;
    if (ir_op(node->op)->attributes & ATTR_KERNEL)
        return read_attribute(c, "kernel", node->attrs.kernel, 2, kernel) &&
               read_attribute(c, "stride", node->attrs.stride, 2, stride) &&
               read_attribute(c, "pad", node->attrs.pad, 4, pad);
    int first = node->inputs.count - 3;
    return read_shape(c, input(c, first), 2, kernel) && read_shape(c, input(c, first + 1), 2, stride) &&
           read_shape(c, input(c, first + 2), 4, pad);
}

static int64_t pool_axis(checker *c, window_axis window, int64_t size) {
    int64_t most_pad = max64(window.pad_before, window.pad_after);
    if (EXPECT(c, window.kernel >= 1, NULL, "a kernel must be at least 1", "it is %lld", number(window.kernel)) &&
        EXPECT(c, most_pad < window.kernel, NULL, "padding must be less than the kernel", "they are %lld and %lld",
               number(most_pad), number(window.kernel)))
        return slide_window(c, window, size);
    return UNKNOWN;
}

void check_pool(checker *c) {
    const ir_tensor *image = input(c, 0);
    if (ir_op(c->node->op)->attributes & ATTR_ACC_TYPE) {
        check_zero_point(c, input(c, 1));
        check_zero_point(c, input(c, 2));
    }
    if (!expect_rank(c, image, 4))
        return;
    int64_t kernel[2], stride[2], pad[4], dims[] = {image->dims[0], UNKNOWN, UNKNOWN, image->dims[3]};
    if (read_pool(c, kernel, stride, pad))
        for (int64_t i = 0; i < 2; i++)
            dims[1 + i] =
                pool_axis(c, (window_axis){kernel[i], stride[i], 1, pad[2 * i], pad[2 * i + 1]}, image->dims[1 + i]);
    derive(c, output(c, 0), 4, dims);
}

enum { MAX_RESIZE_SIZE = 16383, MAX_RESIZE_NUMERATOR = 2048, MAX_RESIZE_RATIO = 16 };

static int64_t resize_axis(checker *c, int64_t size, const int64_t *scale, int64_t offset, int64_t border) {
    int64_t numerator = scale[0], denominator = scale[1];
    if (!EXPECT(c, numerator > 0 && numerator <= MAX_RESIZE_NUMERATOR && denominator > 0, input(c, 1),
                "a scale must be positive, with a numerator of at most 2048", "it is %lld/%lld", number(numerator),
                number(denominator)))
        return UNKNOWN;
    int64_t reach = MAX_RESIZE_RATIO * numerator;
    bool is_legal = EXPECT(c, denominator < reach, input(c, 1), "a scale must be more than 1/16", "it is %lld/%lld",
                           number(numerator), number(denominator));
    is_legal &= EXPECT(c, offset >= -numerator && offset < reach, input(c, 2),
                       "an offset must be from -1 to under 16 times the scale's numerator", "they are %lld and %lld",
                       number(offset), number(numerator));
    is_legal &= EXPECT(c, border >= -reach && border < numerator, input(c, 3),
                       "a border must be from -16 to under 1 times the scale's numerator", "they are %lld and %lld",
                       number(border), number(numerator));
    c->phase = PHASE_RUN;
    check_level(c, input(c, 1), "it", numerator / denominator, "a scale must be within MAX_SCALE", c->level.scale);
    c->phase = PHASE_VALIDATE;
    if (!is_legal || size == UNKNOWN)
        return UNKNOWN;
    return count_positions(c, (wide_int)(size - 1) * numerator - offset + border, denominator);
}

static void check_resize_mode(checker *c) {
    const ir_tensor *image = input(c, 0), *result = output(c, 0);
    tosart_resize_mode mode = c->node->attrs.resize_mode;
    if (!EXPECT(c, mode == TOSART_RESIZE_NEAREST || mode == TOSART_RESIZE_BILINEAR, NULL,
                "the mode must be NEAREST or BILINEAR", "its number is %d", (int)mode))
        return;
    bool is_bilinear = mode == TOSART_RESIZE_BILINEAR;
    bool widens = is_bilinear && !type_is_float(image->type);
    EXPECT(c, same_type(image, result) != widens && !(is_bilinear && image->block_size), NULL,
           "the types must suit the mode", "they are %s and %s for %s", spell_type(image).text, spell_type(result).text,
           is_bilinear ? "BILINEAR" : "NEAREST");
}

void check_resize(checker *c) {
    const ir_tensor *image = input(c, 0);
    check_resize_mode(c);
    if (!expect_rank(c, image, 4))
        return;
    int64_t scale[4], offset[2], border[2], dims[] = {image->dims[0], UNKNOWN, UNKNOWN, image->dims[3]};
    if (read_shape(c, input(c, 1), 4, scale) && read_shape(c, input(c, 2), 2, offset) &&
        read_shape(c, input(c, 3), 2, border))
        for (int64_t i = 0; i < 2; i++)
            dims[1 + i] = resize_axis(c, image->dims[1 + i], &scale[2 * i], offset[i], border[i]);
    int64_t largest = max64(max64(image->dims[1], image->dims[2]), max64(dims[1], dims[2]));
    EXPECT(c, largest <= MAX_RESIZE_SIZE, NULL, "heights and widths must be under 16384", "one is %lld",
           number(largest));
    derive(c, output(c, 0), 4, dims);
}
