/* Each vector of a row is walked from the top of a descent to its bottom, with its weights and unfinished sums in
 * registers. A lane holds a channel's three taps of one row, so an output takes three dot products. Zipping deals the
 * channels out to four vectors, and packing the results undoes that. */
#include "backends/cpu/kernels/dot/depthwise_3x3.h"

#include "backends/cpu/kernels/dot.h"
#include "backends/cpu/kernels/rescale.h"
#include "base/numbers.h"

#ifdef DOT_BYTES
/* Only AVX-512 loads a part of a vector, and only its vectors are often wider than a pixel. */
#define FOLDS (VECTOR_BYTES == 64)

typedef struct walk {
    const uint8_t *taps[3]; /* in the next input row */
    int64_t strides[3];     /* 0 where a tap reads padding */
    uint64_t inside[3];     /* a bit for each byte, where pixels are folded */
    int64_t y, height;
    vi8 padding;
    uint8_t *output;
    int64_t output_stride;
    int output_bytes;
} walk;

ALWAYS_INLINE uint64_t bits_below(int64_t count) {
    return count >= 64 ? UINT64_MAX : count <= 0 ? 0 : (UINT64_C(1) << count) - 1;
}

/* `offset` counts bytes from the start of output pixel `x`. Returns whether a tap is only partly padding. */
ALWAYS_INLINE bool walk_begin(walk *w, const depthwise_3x3 *filter, const depthwise_descent *descent, int64_t x,
                              int64_t offset) {
    const window_columns *columns = &filter->columns;
    w->y = descent->top;
    w->height = filter->height;
    w->padding = vec_load_bytes(filter->padding);
    w->output = descent->output + x * filter->output_pixel_stride + offset;
    w->output_stride = filter->output_row_stride;
    w->output_bytes = (int)min64(min64(filter->fold, filter->pixels - x) * filter->channels - offset, VECTOR_BYTES);
    bool partly = false;
    UNROLL
    for (int k = 0; k < 3; k++) {
        int64_t pixel = x * columns->stride + k * columns->dilation - columns->pad;
        int64_t before = -pixel * filter->channels - offset, after = before + columns->width * filter->channels;
        bool read = before < w->output_bytes && after > 0;
        partly |= read && (before > 0 || after < w->output_bytes);
        w->inside[k] = read ? bits_below(after) & ~bits_below(before) : 0;
        w->strides[k] = read ? filter->row_stride : 0;
        w->taps[k] = read ? descent->image + descent->top * filter->row_stride + pixel * columns->pixel_stride + offset
                          : filter->padding;
    }
    return FOLDS && partly;
}

/* The three taps of the next input row. */
ALWAYS_INLINE void walk_read(walk *w, bool partly, vi8 *taps) {
    bool inside = (uint64_t)w->y++ < (uint64_t)w->height;
    UNROLL
    for (int k = 0; k < 3; k++) {
        if (__builtin_expect(!inside, 0))
            taps[k] = w->padding;
#if FOLDS
        else if (partly)
            taps[k] = (vi8)_mm512_mask_loadu_epi8((__m512i)w->padding, w->inside[k], w->taps[k]);
#endif
        else
            taps[k] = vec_load_bytes(w->taps[k]);
        w->taps[k] += w->strides[k];
    }
    (void)partly;
}

ALWAYS_INLINE void walk_write(walk *w, vi8 result) {
    if (w->output_bytes == VECTOR_BYTES)
        vec_store_bytes(w->output, result);
    else
        vec_store_part(w->output, result, w->output_bytes);
    w->output += w->output_stride;
}

ALWAYS_INLINE void read_row(walk *w, bool partly, vi8 *row) {
    vi8 taps[3];
    walk_read(w, partly, taps);
    UNROLL
    for (int k = 0; k < 3 && DOT_BYTES_UNSIGNED; k++)
        taps[k] ^= INT8_MIN;
    UNROLL
    for (int high = 0; high < 2; high++) {
        vi8 left = vec_zip(1, high, taps[0], taps[1]), right = vec_zip(1, high, taps[2], taps[2]);
        row[2 * high] = vec_zip(2, false, left, right);
        row[2 * high + 1] = vec_zip(2, true, left, right);
    }
}

/* `packed` is [4 vectors][bias, then 3 rows of taps][lane]. */
ALWAYS_INLINE vi32 load_packed(const int32_t *packed, int64_t vector, int64_t part) {
    return vec_load_i32(packed + (4 * vector + part) * LANES);
}

/* `from` is NULL to start from the bias. */
ALWAYS_INLINE void add_row(const int32_t *packed, const vi8 *weights, const vi8 *row, const vi32 *from, vi32 *sums) {
    UNROLL
    for (int i = 0; i < 4; i++)
        sums[i] = dot_bytes(from ? from[i] : load_packed(packed, i, 0), row[i], weights[i]);
}

ALWAYS_INLINE void walk_down(rescale_form form, int stride, bool partly, walk w, const rescale_parameters *parameters,
                             const int32_t *packed, int64_t channel, int64_t count) {
    vi8 weights[3][4], row[4];
    UNROLL
    for (int i = 0; i < 12; i++)
        weights[i % 3][i / 3] = (vi8)load_packed(packed, i / 3, 1 + i % 3);
    rescale_parameters own = *parameters;
    own.groups += (uint64_t)channel / RESCALE_GROUP;
    vi32 one_row[4], two_rows[4], sums[4];
    read_row(&w, partly, row);
    add_row(packed, weights[0], row, NULL, one_row);
    if (stride == 1) {
        read_row(&w, partly, row);
        add_row(packed, weights[1], row, one_row, two_rows);
        add_row(packed, weights[0], row, NULL, one_row);
    }
    do {
        if (stride == 2) {
            read_row(&w, partly, row);
            add_row(packed, weights[1], row, one_row, two_rows);
        }
        read_row(&w, partly, row);
        add_row(packed, weights[2], row, two_rows, sums);
        if (stride == 1)
            add_row(packed, weights[1], row, one_row, two_rows);
        add_row(packed, weights[0], row, NULL, one_row);
        UNROLL
        for (int i = 0; i < 4; i++) {
            rescale_lanes scale = rescale_load(form, &own, (int64_t)i * LANES);
            sums[i] = rescale_apply(form, &scale, sums[i]);
        }
        walk_write(&w, rescale_finish_dealt_i8(parameters, sums[0], sums[1], sums[2], sums[3]));
    } while (--count);
}

ALWAYS_INLINE void compute_as(rescale_form form, int stride, const depthwise_3x3 *filter,
                              const depthwise_descent *descent) {
    const rescale_parameters parameters = filter->rescale;
    for (int64_t x = 0; x < filter->pixels; x += filter->fold) {
        int64_t span = min64(filter->fold, filter->pixels - x) * filter->channels;
        for (int64_t offset = 0; offset < span; offset += VECTOR_BYTES) {
            walk w;
            if (walk_begin(&w, filter, descent, x, offset) && stride == 1)
                walk_down(form, stride, true, w, &parameters, descent->weights + 4 * offset, offset, descent->rows);
            else
                walk_down(form, stride, false, w, &parameters, descent->weights + 4 * offset, offset, descent->rows);
        }
    }
}

ALWAYS_INLINE void compute(rescale_form form, const depthwise_3x3 *filter, const depthwise_descent *descent) {
    if (filter->vertical_stride == 1)
        compute_as(form, 1, filter, descent);
    else
        compute_as(form, 2, filter, descent);
}

void FOR_ISA(compute_depthwise_3x3)(const depthwise_3x3 *filter, const depthwise_descent *descent) {
    switch (filter->rescale.form) {
    case RESCALE_SINGLE:
        compute(RESCALE_SINGLE, filter, descent);
        break;
    case RESCALE_DOUBLE_FLOORED:
        compute(RESCALE_DOUBLE_FLOORED, filter, descent);
        break;
    case RESCALE_DOUBLE:
        compute(RESCALE_DOUBLE, filter, descent);
        break;
    case RESCALE_ANY:
        compute(RESCALE_ANY, filter, descent);
        break;
    }
}
#endif
