/* F(2,3) and F(4,3) at the points 0, 1, -1, 2, -2 and infinity, scaled so that every coefficient is an integer. Along
 * each axis the results come out times 2 for F(2,3), and times 24 for F(4,3).
 *
 * The including file first defines `term_vector`, `sum_vector`, and ELEMENT_BYTES and TERM_BYTES. */
#pragma once

#include "kernels/vector.h"
#include "kernels/winograd.h"

/* It also defines these. The last two give factor * a + b. */
ALWAYS_INLINE term_vector load_inputs(const uint8_t *from);
ALWAYS_INLINE term_vector load_weights(const uint8_t *from);
ALWAYS_INLINE sum_vector unscale_and_add(int side, sum_vector sum, sum_vector bias);
ALWAYS_INLINE term_vector add_terms(int factor, term_vector a, term_vector b);
ALWAYS_INLINE sum_vector add_sums(int factor, sum_vector a, sum_vector b);

enum { MAX_SPAN = 6, TERM_LANES = VECTOR_BYTES / TERM_BYTES };

/* Each of these three transforms one line in place. Its elements are `n` apart. */
ALWAYS_INLINE void weight_line(int side, term_vector *g, int n) {
    term_vector g0 = g[0], g1 = g[n], g2 = g[2 * n], ends = g0 + g2;
    if (side == 2) {
        g[0] = g0 + g0;
        g[n] = ends + g1;
        g[2 * n] = ends - g1;
        g[3 * n] = g2 + g2;
        return;
    }
    term_vector even = add_terms(4, g2, g0);
    g[0] = g0 * 6;
    g[n] = -(ends + g1) * 4;
    g[2 * n] = (g1 - ends) * 4;
    g[3 * n] = add_terms(2, g1, even);
    g[4 * n] = add_terms(-2, g1, even);
    g[5 * n] = g2 * 6;
}

ALWAYS_INLINE void input_line(int side, term_vector *d, int n) {
    term_vector d1 = d[n], d2 = d[2 * n], d3 = d[3 * n], outer_odd = d3 - d1;
    if (side == 2) {
        d[0] -= d2;
        d[n] = d1 + d2;
        d[2 * n] = d2 - d1;
        d[3 * n] = outer_odd;
        return;
    }
    term_vector outer_even = d[4 * n] - d2, even = add_terms(-4, d2, d[4 * n]), odd = add_terms(-4, d1, d3);
    d[0] = add_terms(4, d[0] - d2, outer_even);
    d[n] = even + odd;
    d[2 * n] = even - odd;
    d[3 * n] = add_terms(2, outer_odd, outer_even);
    d[4 * n] = add_terms(-2, outer_odd, outer_even);
    d[5 * n] = add_terms(-4, outer_odd, d[5 * n] - d3);
}

ALWAYS_INLINE void output_line(int side, sum_vector *m, int n) {
    sum_vector even = m[n] + m[2 * n], odd = m[n] - m[2 * n];
    if (side == 2) {
        m[0] += even;
        m[n] = odd + m[3 * n];
        return;
    }
    sum_vector outer_even = m[3 * n] + m[4 * n], outer_odd = m[3 * n] - m[4 * n];
    m[0] += even + outer_even;
    m[n] = add_sums(2, outer_odd, odd);
    m[2 * n] = add_sums(4, outer_even, even);
    m[3 * n] = add_sums(4, add_sums(2, outer_odd, m[5 * n]), odd);
}

ALWAYS_INLINE void store_terms(int side, const term_vector *row, uint8_t **to, int64_t point_stride) {
    UNROLL
    for (int x = 0; x < side + 2; x++, *to += point_stride)
        vec_store_i32(*to, (vi32)row[x]);
}

ALWAYS_INLINE void weights_of_side(int side, const uint8_t *taps, int64_t count, uint8_t *terms, int64_t point_stride) {
    for (int64_t i = 0; i < count; i += TERM_LANES) {
        term_vector g[WINOGRAD_MAX_POINTS];
        uint8_t *to = terms + i * TERM_BYTES;
        UNROLL
        for (int x = 0; x < 3; x++) {
            UNROLL
            for (int y = 0; y < 3; y++)
                g[y * MAX_SPAN + x] = load_weights(taps + ((y * 3 + x) * count + i) * ELEMENT_BYTES);
            weight_line(side, g + x, MAX_SPAN);
        }
        UNROLL
        for (int y = 0; y < side + 2; y++) {
            weight_line(side, g + y * MAX_SPAN, 1);
            store_terms(side, g + y * MAX_SPAN, &to, point_stride);
        }
    }
}

ALWAYS_INLINE void inputs_of_side(int side, const uint8_t *const *pixels, int64_t channels, uint8_t *terms,
                                  int64_t point_stride) {
    for (int64_t c = 0; c < channels; c += TERM_LANES) {
        term_vector d[WINOGRAD_MAX_POINTS];
        uint8_t *to = terms + c * TERM_BYTES;
        UNROLL
        for (int x = 0; x < side + 2; x++) {
            UNROLL
            for (int y = 0; y < side + 2; y++)
                d[y * MAX_SPAN + x] = load_inputs(pixels[y * (side + 2) + x] + c * ELEMENT_BYTES);
            input_line(side, d + x, MAX_SPAN);
        }
        UNROLL
        for (int y = 0; y < side + 2; y++) {
            input_line(side, d + y * MAX_SPAN, 1);
            store_terms(side, d + y * MAX_SPAN, &to, point_stride);
        }
    }
}

ALWAYS_INLINE void outputs_of_side(int side, const winograd_sums *shared) {
    const winograd_sums s = *shared;
    for (int64_t tile = 0; tile < s.tiles; tile++)
        for (int64_t offset = 0; offset < s.columns * 4; offset += VECTOR_BYTES) {
            sum_vector m[WINOGRAD_MAX_POINTS], bias = (sum_vector)vec_load_i32(s.bias + offset);
            const uint8_t *from = s.sums + tile * s.tile_stride + offset;
            UNROLL
            for (int y = 0; y < side + 2; y++) {
                UNROLL
                for (int x = 0; x < side + 2; x++, from += s.point_stride)
                    m[y * MAX_SPAN + x] = (sum_vector)vec_load_i32(from);
                output_line(side, m + y * MAX_SPAN, 1);
            }
            UNROLL
            for (int x = 0; x < side; x++) {
                output_line(side, m + x, MAX_SPAN);
                uint8_t *to = s.result + (tile * side + x) * s.pixel_stride + offset;
                UNROLL
                for (int y = 0; y < side; y++)
                    vec_store_i32(to + y * s.row_stride, (vi32)unscale_and_add(side, m[y * MAX_SPAN + x], bias));
            }
        }
}

static void transform_weights(int side, const uint8_t *taps, int64_t count, uint8_t *terms, int64_t point_stride) {
    if (side == 2)
        weights_of_side(2, taps, count, terms, point_stride);
    else
        weights_of_side(4, taps, count, terms, point_stride);
}

static void transform_inputs(int side, const uint8_t *const *pixels, int64_t channels, uint8_t *terms,
                             int64_t point_stride) {
    if (side == 2)
        inputs_of_side(2, pixels, channels, terms, point_stride);
    else
        inputs_of_side(4, pixels, channels, terms, point_stride);
}

static void transform_outputs(int side, const winograd_sums *sums) {
    if (side == 2)
        outputs_of_side(2, sums);
    else
        outputs_of_side(4, sums);
}
