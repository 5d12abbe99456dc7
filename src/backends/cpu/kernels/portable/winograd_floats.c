/* Winograd's transforms in fp32. */
#include "backends/cpu/kernels/vector.h"

typedef vf32 term_vector, sum_vector;
typedef float coefficient;
enum { CAN_BE_WILD = true, ELEMENT_BYTES = 4, TERM_BYTES = 4 };
/* These round less than 1 and 2 do, and every coefficient is still exact. */
#define A 0.625f
#define B 1.5f

#include "backends/cpu/kernels/winograd_transforms.h"

/* Weights shrink by this much, so that no sum of terms overflows where the plain sum would not. */
#define HEADROOM 0x1p14f

ALWAYS_INLINE term_vector load_inputs(const uint8_t *from) {
    return vec_load_f32(from);
}

ALWAYS_INLINE term_vector load_weights(const uint8_t *from) {
    return vec_load_f32(from) * (1 / HEADROOM);
}

ALWAYS_INLINE sum_vector unscale_and_add(winograd_form form, sum_vector sum, sum_vector bias) {
    const float scales[] = {[WINOGRAD_2X2] = 4, [WINOGRAD_4X4] = SCALE * SCALE, [WINOGRAD_1X4] = SCALE};
    return vec_fma(vec_splat_f32(HEADROOM / scales[form]), sum, bias);
}

ALWAYS_INLINE term_vector scale_terms(coefficient factor, term_vector a) {
    return factor * a;
}

ALWAYS_INLINE term_vector add_terms(coefficient factor, term_vector a, term_vector b) {
    return vec_fma(vec_splat_f32(factor), a, b);
}

ALWAYS_INLINE sum_vector add_sums(coefficient factor, sum_vector a, sum_vector b) {
    return add_terms(factor, a, b);
}

static float dot(const uint8_t *inputs, const uint8_t *weights, int64_t weight_stride, int64_t count) {
    vf32 sums = {0};
    int64_t done = 0;
    if (weight_stride == ELEMENT_BYTES)
        for (; done + LANES <= count; done += LANES)
            sums = vec_fma(vec_load_f32(inputs + done * ELEMENT_BYTES), vec_load_f32(weights + done * ELEMENT_BYTES),
                           sums);
    float sum = 0;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    for (; done < count; done++) {
        float input, weight;
        memcpy(&input, inputs + done * ELEMENT_BYTES, sizeof input);
        memcpy(&weight, weights + done * weight_stride, sizeof weight);
        sum += input * weight;
    }
    return sum;
}

const winograd_transforms FOR_ISA(winograd_floats) = {transform_weights, transform_inputs, transform_outputs, dot};
