/* F(2,3) at the points 0, 1, -1 and infinity, and F(4,3) at 0, A, -A, B, -B and infinity. They are scaled so that
 * nothing is divided: along each axis the results come out times 2, and times SCALE.
 *
 * The including file first defines `term_vector`, `sum_vector`, `coefficient`, A, B, CAN_BE_WILD, ELEMENT_BYTES and
 * TERM_BYTES. */
#pragma once

#include "backends/cpu/kernels/vector.h"
#include "backends/cpu/kernels/winograd.h"

/* It also defines these. `add` gives factor * a + b. */
ALWAYS_INLINE term_vector load_inputs(const uint8_t *from);
ALWAYS_INLINE term_vector load_weights(const uint8_t *from);
ALWAYS_INLINE sum_vector unscale_and_add(winograd_form form, sum_vector sum, sum_vector bias);
ALWAYS_INLINE term_vector scale_terms(coefficient factor, term_vector a);
ALWAYS_INLINE term_vector add_terms(coefficient factor, term_vector a, term_vector b);
ALWAYS_INLINE sum_vector add_sums(coefficient factor, sum_vector a, sum_vector b);

#define AA (A * A)
#define BB (B * B)
#define SCALE (2 * (BB - AA) * AA * BB)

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
    term_vector inner = add_terms(AA, g2, g0), outer = add_terms(BB, g2, g0);
    g[0] = scale_terms(2 * (BB - AA), g0);
    g[n] = scale_terms(-BB, add_terms(A, g1, inner));
    g[2 * n] = scale_terms(-BB, add_terms(-A, g1, inner));
    g[3 * n] = scale_terms(AA, add_terms(B, g1, outer));
    g[4 * n] = scale_terms(AA, add_terms(-B, g1, outer));
    g[5 * n] = scale_terms(2 * (BB - AA), g2);
}

ALWAYS_INLINE void input_line(int side, term_vector *d, int n) {
    term_vector d1 = d[n], d2 = d[2 * n], d3 = d[3 * n];
    if (side == 2) {
        d[0] -= d2;
        d[n] = d1 + d2;
        d[2 * n] = d2 - d1;
        d[3 * n] = d3 - d1;
        return;
    }
    term_vector inner_even = add_terms(-BB, d2, d[4 * n]), inner_odd = add_terms(-BB, d1, d3);
    term_vector outer_even = add_terms(-AA, d2, d[4 * n]), outer_odd = add_terms(-AA, d1, d3);
    d[0] = add_terms(-BB, add_terms(-AA, d[0], d2), outer_even);
    d[n] = add_terms(A, inner_odd, inner_even);
    d[2 * n] = add_terms(-A, inner_odd, inner_even);
    d[3 * n] = add_terms(B, outer_odd, outer_even);
    d[4 * n] = add_terms(-B, outer_odd, outer_even);
    d[5 * n] = add_terms(-BB, outer_odd, add_terms(-AA, d3, d[5 * n]));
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
    m[n] = add_sums(B, outer_odd, odd * A);
    m[2 * n] = add_sums(BB, outer_even, even * AA);
    m[3 * n] = add_sums(AA * BB, m[5 * n], add_sums(BB * B, outer_odd, odd * (AA * A)));
}

ALWAYS_INLINE void store_terms(int side, const term_vector *row, uint8_t **to, int64_t point_stride) {
    UNROLL
    for (int x = 0; x < side + 2; x++, *to += point_stride)
        vec_store_i32(*to, (vi32)row[x]);
}

ALWAYS_INLINE void weights_in_form(winograd_form form, const uint8_t *taps, int64_t count, uint8_t *terms,
                                   int64_t point_stride) {
    const int side = winograd_width(form), tap_rows = winograd_tap_rows(form), point_rows = winograd_point_rows(form);
    for (int64_t i = 0; i < count; i += TERM_LANES) {
        term_vector g[WINOGRAD_MAX_POINTS];
        uint8_t *to = terms + i * TERM_BYTES;
        UNROLL
        for (int x = 0; x < 3; x++) {
            UNROLL
            for (int y = 0; y < tap_rows; y++)
                g[y * MAX_SPAN + x] = load_weights(taps + ((y * 3 + x) * count + i) * ELEMENT_BYTES);
            if (tap_rows > 1)
                weight_line(side, g + x, MAX_SPAN);
        }
        UNROLL
        for (int y = 0; y < point_rows; y++) {
            weight_line(side, g + y * MAX_SPAN, 1);
            store_terms(side, g + y * MAX_SPAN, &to, point_stride);
        }
    }
}

ALWAYS_INLINE void inputs_in_form(winograd_form form, const uint8_t *const *pixels, int64_t channels, uint8_t *terms,
                                  int64_t point_stride) {
    const int side = winograd_width(form), point_rows = winograd_point_rows(form);
    for (int64_t c = 0; c < channels; c += TERM_LANES) {
        term_vector d[WINOGRAD_MAX_POINTS];
        uint8_t *to = terms + c * TERM_BYTES;
        UNROLL
        for (int x = 0; x < side + 2; x++) {
            UNROLL
            for (int y = 0; y < point_rows; y++)
                d[y * MAX_SPAN + x] = load_inputs(pixels[y * (side + 2) + x] + c * ELEMENT_BYTES);
            if (point_rows > 1)
                input_line(side, d + x, MAX_SPAN);
        }
        UNROLL
        for (int y = 0; y < point_rows; y++) {
            input_line(side, d + y * MAX_SPAN, 1);
            store_terms(side, d + y * MAX_SPAN, &to, point_stride);
        }
    }
}

/* One vector of one tile's columns. Returns the largest of `largest` and the bits of its floats' magnitudes. */
ALWAYS_INLINE vi32 output_vector(winograd_form form, const winograd_sums *s, const uint8_t *from, sum_vector bias,
                                 uint8_t *to, vi32 largest) {
    const int side = winograd_width(form), height = winograd_height(form), point_rows = winograd_point_rows(form);
    sum_vector m[WINOGRAD_MAX_POINTS];
    UNROLL
    for (int y = 0; y < point_rows; y++) {
        UNROLL
        for (int x = 0; x < side + 2; x++, from += s->point_stride)
            m[y * MAX_SPAN + x] = (sum_vector)vec_load_i32(from);
        output_line(side, m + y * MAX_SPAN, 1);
    }
    UNROLL
    for (int x = 0; x < side; x++, to += s->dilation * s->pixel_stride) {
        if (point_rows > 1)
            output_line(side, m + x, MAX_SPAN);
        UNROLL
        for (int y = 0; y < height; y++) {
            vi32 result = (vi32)unscale_and_add(form, m[y * MAX_SPAN + x], bias);
            vec_store_i32(to + y * s->row_stride, result);
            if (CAN_BE_WILD)
                largest = vec_max_i32(largest, result & INT32_MAX);
        }
    }
    return largest;
}

ALWAYS_INLINE bool outputs_in_form(winograd_form form, const winograd_sums *shared) {
    const winograd_sums s = *shared;
    vi32 largest = {0};
    for (int64_t first = 0; first < s.tiles; first += s.dilation)
        for (int64_t phase = 0; phase < s.dilation; phase++) {
            const uint8_t *from = s.sums + (first + phase) * s.tile_stride;
            uint8_t *to = s.result + (first * winograd_width(form) + phase) * s.pixel_stride;
            for (int64_t offset = 0; offset < s.columns * 4; offset += VECTOR_BYTES) {
                sum_vector bias = (sum_vector)vec_load_i32(s.bias + offset);
                largest = output_vector(form, &s, from + offset, bias, to + offset, largest);
            }
        }
    UNROLL
    for (int bit = 0; bit < __builtin_ctz(LANES); bit++)
        largest = vec_max_i32(largest, vec_lanes_from(largest, 1 << bit));
    return largest[0] < WINOGRAD_WILD_BITS;
}

/* Gives each form a body of its own. */
#define FOR_FORM(body, form, ...)                               \
    ((form) == WINOGRAD_2X2   ? body(WINOGRAD_2X2, __VA_ARGS__) \
     : (form) == WINOGRAD_4X4 ? body(WINOGRAD_4X4, __VA_ARGS__) \
                              : body(WINOGRAD_1X4, __VA_ARGS__))

static void transform_weights(winograd_form form, const uint8_t *taps, int64_t count, uint8_t *terms,
                              int64_t point_stride) {
    FOR_FORM(weights_in_form, form, taps, count, terms, point_stride);
}

static void transform_inputs(winograd_form form, const uint8_t *const *pixels, int64_t channels, uint8_t *terms,
                             int64_t point_stride) {
    FOR_FORM(inputs_in_form, form, pixels, channels, terms, point_stride);
}

static bool transform_outputs(winograd_form form, const winograd_sums *sums) {
    return FOR_FORM(outputs_in_form, form, sums);
}
