/* Winograd's transforms for int8, which are exact. A term is at most 144 times a weight or 100 times an input, so it
 * fits int16. Sums wrap. */
#include "backends/cpu/kernels/dot.h"

typedef vu16 term_vector;
typedef vu32 sum_vector;
typedef int coefficient;
enum { A = 1, B = 2, CAN_BE_WILD = false, ELEMENT_BYTES = 1, TERM_BYTES = 2 };

#include "backends/cpu/kernels/winograd_transforms.h"

ALWAYS_INLINE term_vector load_inputs(const uint8_t *from) {
    return (vu16)dot_load_words(from);
}

ALWAYS_INLINE term_vector load_weights(const uint8_t *from) {
    return load_inputs(from);
}

ALWAYS_INLINE sum_vector unscale_and_add(winograd_form form, sum_vector sum, sum_vector bias) {
    /* Modulo 2^32. SCALE is 3 << 3. */
    const uint32_t inverse_of_3 = 0xaaaaaaab, inverse_of_9 = inverse_of_3 * inverse_of_3;
    if (form == WINOGRAD_2X2)
        return (vu32)((vi32)sum >> 2) + bias;
    if (form == WINOGRAD_1X4)
        return (vu32)((vi32)(sum * inverse_of_3) >> 3) + bias;
    return (vu32)((vi32)(sum * inverse_of_9) >> 6) + bias;
}

ALWAYS_INLINE term_vector scale_terms(coefficient factor, term_vector a) {
    return a * (uint16_t)factor;
}

ALWAYS_INLINE term_vector add_terms(coefficient factor, term_vector a, term_vector b) {
    return factor < 0 ? b - scale_terms(-factor, a) : b + scale_terms(factor, a);
}

ALWAYS_INLINE sum_vector add_sums(coefficient factor, sum_vector a, sum_vector b) {
    return b + a * (uint32_t)factor;
}

const winograd_transforms FOR_ISA(winograd_integers) = {transform_weights, transform_inputs, transform_outputs, NULL};
