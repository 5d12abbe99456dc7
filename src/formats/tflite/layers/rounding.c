#include "formats/tflite/layers/rounding.h"

#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/fixed_point.h"

static ir_tensor *rescale(lowering *l, ir_tensor *x, tosart_type type, int32_t multiplier, int shift) {
    return tfl_rescale(l, x, type, &(tfl_rescaling){1, &multiplier, &(int8_t){(int8_t)shift}, .double_round = false});
}

ir_tensor *tfl_narrow_sums(lowering *l, ir_tensor *sums) {
    return rescale(l, sums, TOSART_INT32, 1 << 14, 14);
}

/* RESCALE rounds halves up, but with this multiplier a negative half is no longer one. */
ir_tensor *tfl_round_off(lowering *l, ir_tensor *sums, int bits, tosart_type type) {
    return rescale(l, sums, type, (1 << 30) + 1, 30 + bits);
}

/* About one scale in a hundred has a sum that its 31-bit multiplier rounds to the wrong side of a half. That sum is
 * replaced by its neighbour. */
static ir_tensor *mend_near_halves(lowering *l, ir_tensor *sums, double scale, int32_t multiplier, int shift) {
    for (int below = -UINT8_MAX; below < UINT8_MAX; below++) {
        double nearest = round((below + 0.5) / scale);
        if (fabs(nearest) >= INT32_MAX)
            continue;
        int64_t rescaled = ((int64_t)nearest * multiplier + (INT64_C(1) << (shift - 1))) >> shift;
        double error = (double)rescaled - round(nearest * scale);
        if (error != 0)
            sums = tfl_select(l, equals_number(l, sums, nearest), int32_number(l, nearest - error), sums);
    }
    return sums;
}

ir_tensor *tfl_round_once(lowering *l, ir_tensor *sums, int count, const double *scales, const tfl_tensor *output) {
    int32_t *multipliers = NEW_ARRAY(l->scratch, int32_t, count);
    int8_t *shifts = NEW_ARRAY(l->scratch, int8_t, count);
    int least_shift = 32;
    for (int i = 0; i < count; i++) {
        tfl_multiplier multiplier = tfl_quantize_multiplier(l, scales[i]);
        shifts[i] = (int8_t)(31 - multiplier.shift);
        TFL_EXPECT(l, shifts[i] >= 2, "its tensors' scales give a multiplier of %g", scales[i]);
        least_shift = (int)min64(least_shift, shifts[i]);
        /* An exact multiplier meets exact halves. The next one rounds them away from zero. */
        bool is_exact = ldexp(multiplier.value, -shifts[i]) == scales[i] && multiplier.value < INT32_MAX;
        multipliers[i] = is_exact ? multiplier.value + 1 : multiplier.value;
    }
    if (count == 1 && output->type == TOSART_INT8 && scales[0] > 0 && scales[0] < 0.5)
        sums = mend_near_halves(l, sums, scales[0], multipliers[0], shifts[0]);
    /* RESCALE takes no larger sum, and those saturate anyway. */
    double reach = ldexp(1, least_shift - 1);
    tfl_rescaling rescaling = {count, multipliers, shifts, .output_zero_point = output->zero_point};
    return tfl_rescale(l, tfl_clamp(l, sums, -reach, reach - 1), output->type, &rescaling);
}
