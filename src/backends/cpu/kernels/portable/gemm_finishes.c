/* From a tile of sums, still in the first-level cache, to results. */
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/rescale.h"

/* Any type and width, a vector at a time. */
ALWAYS_INLINE void finish_columns(bool scaled, rescale_form form, const gemm_tile *whole,
                                  const rescale_parameters *shared, tosart_type type) {
    const gemm_tile t = *whole;
    const rescale_parameters parameters = *shared;
    int size = type == TOSART_INT8 ? 1 : type == TOSART_INT16 ? 2 : 4;
    for (int c = 0; c < t.columns; c += LANES) {
        rescale_lanes scale = scaled ? rescale_load(form, &parameters, t.column + c) : (rescale_lanes){0};
        int lanes = t.columns - c < LANES ? t.columns - c : LANES;
        for (int64_t r = 0; r < t.rows; r++) {
            vi32 value = vec_load_i32(t.sums + r * t.sums_stride + c * 4);
            if (scaled)
                value = rescale_apply(form, &scale, value);
            uint8_t *result = t.result + r * t.result_stride + c * size;
            if (size == 2 && lanes == LANES && parameters.zero_point == 0)
                vec_store_half(result, (vi8)rescale_finish_i16(&parameters, value, value), 0);
            else if (size == 4 && lanes == LANES)
                vec_store_i32(result, rescale_finish_i32(&parameters, value));
            else if (size == 4)
                vec_store_part_i32(result, rescale_finish_i32(&parameters, value), lanes);
            else if (size == 2)
                vec_store_part_i16(result, rescale_finish_i32(&parameters, value), lanes);
            else
                vec_store_part(result, rescale_finish_i8(&parameters, value, value, value, value), lanes);
        }
    }
}

static void rescale(const gemm_tile *tile, const rescale_parameters *parameters, tosart_type type) {
    switch (parameters->form) {
    case RESCALE_SINGLE:
        finish_columns(true, RESCALE_SINGLE, tile, parameters, type);
        break;
    case RESCALE_DOUBLE_FLOORED:
        finish_columns(true, RESCALE_DOUBLE_FLOORED, tile, parameters, type);
        break;
    case RESCALE_DOUBLE:
        finish_columns(true, RESCALE_DOUBLE, tile, parameters, type);
        break;
    case RESCALE_ANY:
        finish_columns(true, RESCALE_ANY, tile, parameters, type);
        break;
    }
}

static void narrow(const gemm_tile *tile, const rescale_parameters *parameters, tosart_type type) {
    finish_columns(false, RESCALE_SINGLE, tile, parameters, type);
}

typedef int32_t half_vector __attribute__((vector_size(VECTOR_BYTES / 2)));

static void add_wide(const gemm_tile *whole, const uint8_t *totals, int64_t totals_stride, int shift) {
    const gemm_tile t = *whole;
    for (int64_t r = 0; r < t.rows; r++)
        for (int64_t c = 0; c < t.columns; c += LANES / 2) {
            half_vector sums;
            memcpy(&sums, t.sums + r * t.sums_stride + c * 4, sizeof sums);
            vu64 addend = (vu64) __builtin_convertvector(sums, vi64) << shift;
            vec_store_i32(t.result + r * t.result_stride + c * 8,
                          (vi32)((vu64)vec_load_i32(totals + r * totals_stride + c * 8) + addend));
        }
}

static bool scale_wide(const gemm_tile *whole, const gemm_wide_scales *scales) {
    const gemm_tile t = *whole;
    vu64 beyond = {0};
    for (int c = 0; c < t.columns; c += LANES / 2) {
        vu64 multiplier = (vu64)vec_load_i32(scales->multiplier + t.column + c) & UINT32_MAX;
        vu64 shift = (vu64)vec_load_i32(scales->shift + t.column + c);
        /* Adding 2^63 makes the product unsigned, for which every level has a shift. */
        vu64 sign = (1ULL << 63) - (vu64){0}, rounding = sign + (sign >> (63 - shift) >> 1);
        for (int64_t r = 0; r < t.rows; r++) {
            vu64 total = (vu64)vec_load_i32(t.sums + r * t.sums_stride + c * 8);
            vu64 scaled = ((total * multiplier + rounding) >> shift) - (sign >> shift);
            beyond |= (scaled + (1U << 31)) >> 32;
            half_vector narrow = __builtin_convertvector(scaled, half_vector);
            memcpy(t.result + r * t.result_stride + c * 4, &narrow, sizeof narrow);
        }
    }
    uint64_t any = 0;
    for (int lane = 0; lane < LANES / 2; lane++)
        any |= beyond[lane];
    return any != 0;
}

const gemm_finishes FOR_ISA(gemm_finishes) = {rescale, narrow, add_wide, scale_wide};
