/* Operators that join tensors, or add a border to one. */
#include <math.h>

#include "formats/tflite/data/families.h"

/* LiteRT's rule for uint8, which computes in float with the unsigned values. */
static ir_tensor *in_scale_of(lowering *l, const tfl_tensor *input, const tfl_tensor *output) {
    bool differs = input->scale != output->scale || input->zero_point != output->zero_point;
    if (input->type != TOSART_INT8 || !differs || !input->scale || !output->scale || !ir_count(input->value))
        return input->value;
    float scale = input->scale * (1.0f / output->scale), bias = (float)(INT8_MIN - input->zero_point) * scale;
    int8_t table[UINT8_MAX + 1];
    for (int value = 0; value <= UINT8_MAX; value++) {
        float result = roundf((float)value * scale + bias) + (float)output->zero_point;
        table[value] = (int8_t)fminf(fmaxf(result, INT8_MIN), INT8_MAX);
    }
    return tfl_table(l, input->value, table);
}

/* Parts that give one element each to every row would be copied one element at a time. Stacked and then transposed,
 * they move as vectors. */
static ir_tensor *join(lowering *l, int axis, int count, ir_tensor **parts) {
    enum { LEAST_ROWS = 16 };
    ir_tensor *joined = tfl_concat(l, axis, count, parts);
    int64_t rows = tfl_span(joined, 0, axis);
    bool interleaves = count > 1 && rows >= LEAST_ROWS && !ir_is_constant(joined);
    for (int i = 0; i < count; i++)
        interleaves &= ir_count(parts[i]) == rows;
    if (!interleaves)
        return joined;
    for (int i = 0; i < count; i++)
        parts[i] = tfl_reshape(l, parts[i], TFL_DIMS(1, rows));
    return tfl_reshape_like(l, tfl_transpose(l, tfl_concat(l, 0, count, parts), TFL_DIMS(1, 0)), joined);
}

static void lower_concatenation(lowering *l) {
    enum { AXIS, ACTIVATION };
    const tfl_tensor *output = tfl_output(l, 0);
    ir_tensor **parts = NEW_ARRAY(l->scratch, ir_tensor *, l->inputs.count);
    for (int i = 0; i < l->inputs.count; i++) {
        parts[i] = in_scale_of(l, tfl_input(l, i), output);
        if (!parts[i]->rank)
            parts[i] = tfl_raise_rank(l, parts[i], 1);
    }
    if (tfl_byte_option(l, ACTIVATION, 0))
        tfl_unsupported(l, "it has a fused activation, which neither TFLite Micro nor LiteRT takes");
    tfl_set_output(l, 0, join(l, tfl_axis(l, tfl_int_option(l, AXIS, 0), parts[0]->rank), l->inputs.count, parts));
}

static void lower_pack(lowering *l) {
    enum { AXIS = 1 };
    const ir_tensor *first = tfl_input(l, 0)->value;
    int axis = tfl_axis(l, tfl_int_option(l, AXIS, 0), first->rank + 1);
    int64_t dims[TOSART_MAX_RANK + 1];
    for (int i = 0; i <= first->rank; i++)
        dims[i] = i == axis ? 1 : first->dims[i < axis ? i : i - 1];
    ir_tensor **parts = NEW_ARRAY(l->scratch, ir_tensor *, l->inputs.count);
    for (int i = 0; i < l->inputs.count; i++)
        parts[i] = tfl_reshape(l, tfl_input(l, i)->value, first->rank + 1, dims);
    tfl_set_output(l, 0, join(l, axis, l->inputs.count, parts));
}

static const int64_t *read_padding(lowering *l, const ir_tensor *x) {
    tfl_ints padding = tfl_input_ints(l, 1);
    TFL_EXPECT(l, padding.count == 2 * x->rank, "it has %d amounts of padding for %s", padding.count, ir_spell(x).text);
    return padding.at;
}

static void lower_pad(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    const tfl_tensor *fill = tfl_optional_input(l, 2);
    tfl_set_output(l, 0, tfl_pad(l, x, read_padding(l, x), fill ? fill->value : tfl_real_zero(l, tfl_output(l, 0))));
}

static void lower_mirror_pad(lowering *l) {
    enum { MODE };
    enum { REFLECT };
    ir_tensor *x = tfl_input(l, 0)->value;
    const int64_t *padding = read_padding(l, x);
    int64_t skipped = tfl_byte_option(l, MODE, REFLECT) == REFLECT ? 1 : 0;
    for (int axis = 0; axis < x->rank; axis++, padding += 2) {
        int64_t before = padding[0], after = padding[1], room = x->dims[axis] - skipped;
        if (!before && !after)
            continue;
        TFL_EXPECT(l, before >= 0 && after >= 0 && before <= room && after <= room,
                   "axis %d of %s is too short to mirror so far", axis, ir_spell(x).text);
        ir_tensor *head = tfl_reverse(l, tfl_slice_axis(l, x, axis, skipped, before), axis);
        ir_tensor *tail = tfl_reverse(l, tfl_slice_axis(l, x, axis, room - after, after), axis);
        x = tfl_concat(l, axis, TFL_TENSORS(head, x, tail));
    }
    tfl_set_output(l, 0, x);
}

const tfl_operator tfl_join_operators[] = {
    {"CONCATENATION", lower_concatenation, 1, TFL_MANY, 1, .types = TFL_PLAIN_TYPES},
    {"PACK", lower_pack, 1, TFL_MANY, 1, .types = TFL_PLAIN_TYPES},
    {"PAD", lower_pad, 2, 3, 1, .types = TFL_PLAIN_TYPES},
    {"PADV2", lower_pad, 2, 3, 1, .types = TFL_PLAIN_TYPES},
    {"MIRROR_PAD", lower_mirror_pad, 2, 2, 1, .types = TFL_PLAIN_TYPES},
    {0},
};
