#include "arrays/real.h"

#include <math.h>

#include "base/elements.h"
#include "base/error.h"
#include "os/float_mode.h"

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
tosart_status quantize_array(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                             tosart_error *error) {
    enum { BLOCK = 256 };
    TRY(check_scales(encoding, error));
    const tosart_quantization *quantization = &encoding->quantization;
    double values[BLOCK];
    for (size_t done = 0; done < array->count; done += BLOCK) {
        size_t length = array->count - done < BLOCK ? array->count - done : BLOCK;
        tosart_to_doubles(tosart_array_type(array), (const char *)array->items + done * array->item_size, length,
                          values);
        for (size_t i = 0; i < length; i++) {
            size_t position = array->first + done + i, channel = channel_of(encoding, position);
            float steps = roundf((float)values[i] / quantization->scales[channel]);
            if (isnan(steps))
                return fail(error, TOSART_INVALID_ARGUMENT,
                            "'%s' is quantized with scale %g, and no integer stands for element %zu, which is %g",
                            encoding->name, quantization->scales[channel], position, values[i]);
            values[i] = steps + (double)quantization->zero_points[channel];
        }
        tosart_from_doubles(tosart_value_type(encoding), values, length,
                            (char *)elements + done * tosart_type_size(encoding->type));
    }
    return TOSART_OK;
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
