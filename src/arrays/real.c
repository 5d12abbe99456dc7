#include "arrays/real.h"

#include <math.h>
#include <string.h>

#include "base/elements.h"
#include "base/error.h"
#include "os/float_mode.h"

enum { BLOCK = 128 };

static tosart_status check_scales(const tosart_encoding *encoding, tosart_error *error) {
    const tosart_quantization *quantization = &encoding->quantization;
    if (quantization->count == 0)
        return fail(error, TOSART_INVALID_ARGUMENT, "the model records no scale for '%s'", encoding->name);
    if (quantization->count > 1 && encoding->channel_stride == 0)
        return fail(error, TOSART_UNSUPPORTED, "'%s' has a scale for each channel, and a dynamic shape",
                    encoding->name);
    return TOSART_OK;
}

static size_t channel_of(const tosart_encoding *encoding, size_t position) {
    size_t channels = encoding->quantization.count;
    return channels == 1 ? 0 : position / encoding->channel_stride % channels;
}

/* The division is in float and ties go away from zero, as in TensorFlow Lite. */
static tosart_status quantize_each(const tosart_encoding *encoding, const tosart_array *array, size_t first,
                                   void *elements, tosart_error *error) {
    const tosart_quantization *quantization = &encoding->quantization;
    tosart_type given = tosart_array_type(array);
    for (size_t i = first; i < array->count; i++) {
        size_t channel = channel_of(encoding, array->first + i);
        double value = load_float(given, array->items, (int64_t)i);
        float steps = roundf((float)value / quantization->scales[channel]);
        if (isnan(steps))
            return fail(error, TOSART_INVALID_ARGUMENT,
                        "'%s' is quantized with scale %g, and no integer stands for element %zu, which is %g",
                        encoding->name, quantization->scales[channel], array->first + i, value);
        double integer = steps + (double)quantization->zero_points[channel];
        tosart_from_doubles(tosart_value_type(encoding), &integer, 1,
                            (char *)elements + i * tosart_type_size(encoding->type));
    }
    return TOSART_OK;
}

/* The same for the usual case, in a form that compilers vectorise. Returns false for a block with a NaN. */
static bool quantize_block(const float values[BLOCK], float scale, int zero_point, tosart_type type, void *elements) {
    const float just_below_half = 0.49999997f; /* adding it and truncating is roundf */
    float low = (float)(type_min(type) - zero_point), high = (float)(type_max(type) - zero_point);
    int16_t wide[BLOCK];
    int8_t narrow[BLOCK];
    int nans = 0;
    for (int i = 0; i < BLOCK; i++) {
        float steps = values[i] / scale;
        nans |= isunordered(steps, steps);
        steps += copysignf(just_below_half, steps);
        steps = steps > low ? steps : low;
        steps = steps < high ? steps : high;
        wide[i] = (int16_t)((int)steps + zero_point);
        narrow[i] = (int8_t)wide[i];
    }
    if (type_bits(type) == 16)
        memcpy(elements, wide, sizeof wide);
    else
        memcpy(elements, narrow, sizeof narrow);
    return !nans;
}

tosart_status quantize_array(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                             tosart_error *error) {
    TRY(check_scales(encoding, error));
    const tosart_quantization *quantization = &encoding->quantization;
    tosart_type type = tosart_value_type(encoding);
    int64_t zero_point = quantization->zero_points[0];
    bool is_usual = tosart_array_type(array) == TOSART_FP32 && quantization->count == 1 && type_bits(type) <= 16 &&
                    zero_point >= type_min(type) && zero_point <= type_max(type);
    size_t done = 0;
    for (; is_usual && done + BLOCK <= array->count; done += BLOCK) {
        float values[BLOCK];
        memcpy(values, (const char *)array->items + done * sizeof(float), sizeof values);
        if (!quantize_block(values, quantization->scales[0], (int)zero_point, type,
                            (char *)elements + done * tosart_type_size(type)))
            break;
    }
    return quantize_each(encoding, array, done, elements, error);
}

tosart_status tosart_dequantize(const tosart_encoding *encoding, const void *elements, size_t count, float *values,
                                tosart_error *error) {
    TRY(check_scales(encoding, error));
    const tosart_quantization *quantization = &encoding->quantization;
    tosart_type type = tosart_value_type(encoding);
    os_float_mode mode = os_use_standard_float_mode();
    for (size_t i = 0; i < count; i++) {
        size_t channel = channel_of(encoding, i);
        double steps = (double)load_int(type, elements, (int64_t)i) - (double)quantization->zero_points[channel];
        values[i] = (float)(steps * quantization->scales[channel]);
    }
    os_restore_float_mode(mode);
    return TOSART_OK;
}
