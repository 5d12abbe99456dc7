/* Winograd's transforms in fp32. */
#include "kernels/vector.h"

typedef vf32 term_vector, sum_vector;
enum { ELEMENT_BYTES = 4, TERM_BYTES = 4 };

#include "kernels/winograd_transforms.h"

/* Weights shrink by this much, so that no sum of terms overflows where the plain sum would not. */
#define HEADROOM 0x1p20f

ALWAYS_INLINE term_vector load_inputs(const uint8_t *from) {
    return vec_load_f32(from);
}

ALWAYS_INLINE term_vector load_weights(const uint8_t *from) {
    return vec_load_f32(from) * (1 / HEADROOM);
}

ALWAYS_INLINE sum_vector unscale_and_add(int side, sum_vector sum, sum_vector bias) {
    return vec_fma(vec_splat_f32(HEADROOM / (side == 2 ? 4 : 576)), sum, bias);
}

ALWAYS_INLINE term_vector add_terms(int factor, term_vector a, term_vector b) {
    return vec_fma(vec_splat_f32((float)factor), a, b);
}

ALWAYS_INLINE sum_vector add_sums(int factor, sum_vector a, sum_vector b) {
    return add_terms(factor, a, b);
}

const winograd_transforms FOR_ISA(winograd_floats) = {transform_weights, transform_inputs, transform_outputs};
