/* The int16 logistic and tanh, which interpolate in one table of the sigmoid's positive half. */
#include <math.h>

#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/fixed_point.h"

enum { LAST_KNOT = 255, KNOTS_PER_UNIT = 24, TABLE_ENTRIES = 513 };

static double sigmoid_at(double knot) {
    return 65536 / (1 + exp(-knot / KNOTS_PER_UNIT));
}

/* Each knot is raised by half the error that a straight line to the next would have in its middle. */
static int knot_value(int knot) {
    if (knot >= LAST_KNOT)
        return UINT16_MAX;
    double error = (sigmoid_at(knot) + sigmoid_at(knot + 1)) / 2 - sigmoid_at(knot + 0.5);
    return (int)lround(sigmoid_at(knot) - error / 2);
}

/* TABLE interpolates with 7 bits, so two entries for each knot give the 8 that are needed. Its result is the sigmoid
 * less 0.75, in units of 2^-24. */
static void fill_table(int16_t *entries) {
    int next = knot_value(0);
    for (int entry = 0; entry < TABLE_ENTRIES; entry++) {
        int value = next;
        if (entry % 2)
            next = knot_value(entry / 2 + 1);
        entries[entry] = (int16_t)(value + next - 3 * 32768);
    }
}

/* `position` is in 256ths of a knot. */
static ir_tensor *look_up(lowering *l, ir_tensor *position, const int16_t *entries) {
    return tfl_table(l, tfl_cast(l, plus_number(l, position, INT16_MIN), TOSART_INT16), entries);
}

/* A multiplier of 0 stands for a scale that is a power of two. */
static ir_tensor *scale_input(lowering *l, ir_tensor *x, int32_t multiplier, int shift) {
    TFL_EXPECT(l, shift >= 0 && shift < (multiplier ? 32 : 16), "an input's scale gives a shift of %d", shift);
    x = tfl_cast(l, x, TOSART_INT32);
    return multiplier ? round_off_bits(l, times_number(l, x, multiplier), shift) : times_number(l, x, 3 << shift);
}

static ir_tensor *magnitude_up_to(lowering *l, ir_tensor *x, int most) {
    return tfl_unary(l, TOSART_OP_ABS, tfl_clamp(l, x, -most, most));
}

static ir_tensor *with_sign_of(lowering *l, ir_tensor *magnitude, ir_tensor *x) {
    return times(l, magnitude, tfl_clamp(l, x, -1, 1));
}

/* It has a ninth bit between knots: the mean of the two nearest positions. */
ir_tensor *tfl_logistic_int16(lowering *l, ir_tensor *x, int32_t multiplier, int shift) {
    int16_t entries[TABLE_ENTRIES];
    fill_table(entries);
    x = scale_input(l, x, multiplier, shift);
    ir_tensor *position = magnitude_up_to(l, x, (LAST_KNOT << 9) - 1);
    ir_tensor *below = look_up(l, shift_right_number(l, position, 1), entries);
    ir_tensor *beyond = look_up(l, round_off_bits(l, position, 1), entries);
    ir_tensor *over_half = plus_number(l, round_off_bits(l, plus(l, below, beyond), 10), 1 << 13);
    return tfl_cast(l, plus_number(l, with_sign_of(l, over_half, x), 1 << 14), TOSART_INT16);
}

/* tanh(x) is 2 * sigmoid(2 * x) - 1. */
ir_tensor *tfl_tanh_int16(lowering *l, ir_tensor *x, int32_t multiplier, int shift) {
    int16_t entries[TABLE_ENTRIES];
    fill_table(entries);
    x = scale_input(l, x, multiplier, shift);
    ir_tensor *sigmoid = look_up(l, magnitude_up_to(l, x, LAST_KNOT << 8), entries);
    ir_tensor *magnitude = plus_number(l, round_off_bits(l, sigmoid, 8), 1 << 14);
    return tfl_cast(l, with_sign_of(l, magnitude, x), TOSART_INT16);
}
