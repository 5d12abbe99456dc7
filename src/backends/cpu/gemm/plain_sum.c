#include "backends/cpu/gemm/plain_sum.h"

#include <math.h>

float gemm_plain_sum(const plain_operands *operands, int64_t pixel, int64_t column) {
    const gemm_shape *shape = operands->shape;
    int64_t starts[WINDOW_AXES];
    for (int a = WINDOW_WIDTH; a >= 0; pixel /= shape->axes[a--].plan.output)
        starts[a] = pixel % shape->axes[a].plan.output * shape->axes[a].plan.stride - shape->axes[a].plan.pad;
    float sum = 0;
    for (int64_t tap = 0; tap < shape->taps && !isnan(sum); tap++) {
        int64_t input_at = shape->input_offset, weight_at = column * shape->weight_column_stride, rest = tap;
        bool is_inside = true;
        for (int a = WINDOW_WIDTH; a >= 0; rest /= shape->axes[a--].plan.kernel) {
            const window_axis *axis = &shape->axes[a];
            int64_t k = rest % axis->plan.kernel, position = starts[a] + k * axis->plan.dilation;
            is_inside &= position >= 0 && position < axis->plan.input;
            input_at += position * axis->input_stride;
            weight_at += k * axis->weight_stride;
        }
        if (is_inside)
            sum += operands->dot(operands->input + input_at, operands->weights + weight_at,
                                 shape->weight_channel_stride, shape->channels);
    }
    return sum;
}
