#include "formats/tflite/arithmetic/tables.h"

#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/families.h"

enum { INTERVALS = INTERPOLATED_ENTRIES - 1, FRACTION_BITS = 7 };

/* NaN becomes the least value. */
static int32_t saturate(double value, tosart_type type) {
    return (int32_t)fmin(fmax(value, (double)type_min(type)), (double)type_max(type));
}

static float sample(tfl_real_function *function, float x, float least) {
    float value = function(x);
    return isnan(value) ? least : value;
}

/* Each entry is moved by half the error that interpolation would have midway to the next. Every rounding counts. */
static void fill_entries(int16_t *entries, tfl_real_function *function, tfl_table_scales scales) {
    float first = scales.input_scale * (float)(INT16_MIN - scales.input_zero_point);
    float last = scales.input_scale * (float)(INT16_MAX - scales.input_zero_point);
    float least = scales.output_scale * (float)(INT16_MIN - scales.output_zero_point);
    float most = scales.output_scale * (float)(INT16_MAX - scales.output_zero_point);
    float step = (last - first) / INTERVALS, gain = 65536 / (most - least);
    for (int i = 0; i < INTERVALS; i++) {
        float x = first + (float)i * step;
        float value = roundf(sample(function, x, least) * gain);
        float interpolated = roundf((sample(function, first + (float)(i + 1) * step, least) * gain + value) / 2);
        float error = interpolated - roundf(sample(function, x + step / 2, least) * gain);
        entries[i] = (int16_t)saturate(isnan(error) ? value : value - roundf(error / 2), TOSART_INT16);
    }
    entries[INTERVALS] = (int16_t)saturate(roundf(sample(function, last, least) * gain), TOSART_INT16);
}

static bool slopes_fit(const int16_t *entries) {
    for (int i = 0; i < INTERVALS; i++)
        if (entries[i + 1] - entries[i] != (int16_t)(entries[i + 1] - entries[i]))
            return false;
    return true;
}

/* The kernels let a slope wrap, which TABLE forbids. Two tables can share the wrapped slopes. */
static ir_tensor *interpolate_steeply(lowering *l, ir_tensor *x, const int16_t *entries) {
    int16_t lower[INTERPOLATED_ENTRIES], upper[INTERPOLATED_ENTRIES];
    int32_t value = 0;
    for (int i = 0; i < INTERPOLATED_ENTRIES; i++) {
        value += (int16_t)(entries[i] - value);
        lower[i] = (int16_t)(value >> 1);
        upper[i] = (int16_t)(value - lower[i]);
        if (lower[i] + upper[i] != value)
            tfl_unsupported(l, "its scales make its table of int16 values too steep");
    }
    ir_tensor *first = tfl_table(l, x, lower), *second = tfl_table(l, x, upper);
    ir_tensor *wrapped = tfl_cast(l, round_off_bits(l, plus(l, first, second), FRACTION_BITS), TOSART_INT16);
    return tfl_cast(l, wrapped, TOSART_INT32);
}

ir_tensor *tfl_interpolate(lowering *l, ir_tensor *x, tfl_real_function *function, tfl_table_scales scales) {
    int16_t entries[INTERPOLATED_ENTRIES];
    fill_entries(entries, function, scales);
    if (!slopes_fit(entries))
        return interpolate_steeply(l, x, entries);
    return round_off_bits(l, tfl_table(l, x, entries), FRACTION_BITS);
}

void tfl_set_byte_output(lowering *l, tfl_byte_function *function, const void *parameters) {
    const tfl_tensor *input = tfl_real_input(l);
    int8_t entries[BYTE_ENTRIES];
    for (int i = 0; i < BYTE_ENTRIES; i++)
        entries[i] = (int8_t)saturate(function(i + INT8_MIN - input->zero_point, parameters), TOSART_INT8);
    tfl_set_output(l, 0, tfl_table(l, input->value, entries));
}

typedef struct real_table {
    tfl_real_function *function;
    const tfl_tensor *input, *output;
} real_table;

static double through_reals(int32_t centered, const void *parameters) {
    const real_table *table = parameters;
    float real = table->function(table->input->scale * (float)centered);
    return roundf(real * (1 / table->output->scale)) + (double)table->output->zero_point;
}

void tfl_set_tabulated_output(lowering *l, tfl_real_function *function) {
    const tfl_tensor *input = tfl_real_input(l), *output = tfl_output(l, 0);
    tfl_table_scales scales = {input->scale, output->scale, input->zero_point, output->zero_point};
    TFL_EXPECT(l, output->scale > 0, "output '%s' has no scale", output->name);
    if (input->type == TOSART_INT16)
        tfl_set_output(l, 0, tfl_cast(l, tfl_interpolate(l, input->value, function, scales), TOSART_INT16));
    else
        tfl_set_byte_output(l, through_reals, &(real_table){function, input, output});
}
