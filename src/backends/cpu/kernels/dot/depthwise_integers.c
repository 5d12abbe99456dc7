#define TURN_VECTOR vi32

#include "backends/cpu/kernels/dot.h"
#include "backends/cpu/kernels/dot/depthwise_3x3.h"
#include "backends/cpu/kernels/rescale.h"
#include "backends/cpu/kernels/turns.h"

typedef enum staging_kind { STAGE_BYTES, STAGE_WIDENED, STAGE_WORDS } staging_kind;

ALWAYS_INLINE vi32 pair_words(vi32 low, vi32 high) {
    return (vi32)(((vu32)low & 0xffff) | (vu32)high << 16);
}

ALWAYS_INLINE vi32 pair_widened(const uint8_t *low, const uint8_t *high) {
#if VECTOR_BYTES == 32
    return (vi32)_mm256_cvtepi8_epi16(
        _mm_unpacklo_epi8(_mm_loadu_si128((const void *)low), _mm_loadu_si128((const void *)high)));
#else
    return pair_words(vec_load_i8(low), vec_load_i8(high));
#endif
}

#ifdef DOT_BYTES
#if VECTOR_BYTES == 64
#define UNPACKING_ORDER 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15
#elif VECTOR_BYTES == 32
#define UNPACKING_ORDER 0, 2, 4, 6, 1, 3, 5, 7
#endif

/* A whole vector of each row, into four vectors. */
ALWAYS_INLINE void interleave_bytes(const uint8_t *const *rows, int64_t offset, int32_t *staged) {
    vi32 row[4];
    UNROLL
    for (int j = 0; j < 4; j++)
        row[j] = vec_load_i32(rows[j] + offset);
#ifdef VECTOR_NEON
    vst4q_s8((int8_t *)staged,
             (int8x16x4_t){{(int8x16_t)row[0], (int8x16_t)row[1], (int8x16_t)row[2], (int8x16_t)row[3]}});
#else
    /* x86 unpacks within groups of 16 bytes, so those are dealt out first. */
    UNROLL
    for (int j = 0; j < 4; j++)
        row[j] = __builtin_shufflevector(row[j], row[j], UNPACKING_ORDER) ^ (int32_t)0x80808080;
    UNROLL
    for (int high = 0; high < 2; high++, staged += (int64_t)2 * LANES) {
        vi8 upper = vec_zip(1, high, (vi8)row[0], (vi8)row[1]), lower = vec_zip(1, high, (vi8)row[2], (vi8)row[3]);
        vec_store_bytes(staged, vec_zip(2, false, upper, lower));
        vec_store_bytes(staged + LANES, vec_zip(2, true, upper, lower));
    }
#endif
}
#endif

ALWAYS_INLINE int32_t *fill(int32_t *staged, int64_t count, int32_t lane) {
    for (int64_t i = 0; i < count; i += LANES)
        vec_store_i32(staged + i, vec_splat_i32(lane));
    return staged + count;
}

ALWAYS_INLINE int depth_of(staging_kind kind) {
    return kind == STAGE_BYTES ? 4 : 2;
}

/* One vector, or four of STAGE_BYTES. */
ALWAYS_INLINE void stage_channels(staging_kind kind, const uint8_t *const *rows, int64_t first, int32_t *staged) {
    if (kind == STAGE_WIDENED)
        vec_store_i32(staged, pair_widened(rows[0] + first, rows[1] + first));
    else if (kind == STAGE_WORDS)
        vec_store_i32(staged, pair_words(vec_load_u16(rows[0] + 2 * first), vec_load_u16(rows[1] + 2 * first)));
#ifdef DOT_BYTES
    else
        interleave_bytes(rows, first, staged);
#endif
}

ALWAYS_INLINE int64_t channels_staged_at_once(staging_kind kind) {
    return kind == STAGE_BYTES ? VECTOR_BYTES : LANES;
}

ALWAYS_INLINE void stage(staging_kind kind, const depthwise_staging *shared) {
    depthwise_staging s = *shared;
    int32_t *staged = fill(s.staged, s.before, s.padding);
    for (int64_t run = 0; run < s.runs; run++, staged += s.run_length) {
        for (int64_t i = 0; i < s.run_length; i += channels_staged_at_once(kind))
            stage_channels(kind, s.rows, i, staged + i);
        UNROLL
        for (int j = 0; j < depth_of(kind); j++)
            s.rows[j] += s.run_strides[j];
    }
    fill(staged, s.after, s.padding);
}

ALWAYS_INLINE vi32 add_products(bool bytes, vi32 sum, vi32 input, vi32 weight) {
#ifdef DOT_BYTES
    if (bytes)
        return dot_bytes(sum, (vi8)input, (vi8)weight);
#endif
    (void)bytes;
    return dot_words(sum, (vi16)input, (vi16)weight);
}

ALWAYS_INLINE void add_taps(bool bytes, int count, const depthwise_sums *s, const int32_t *first,
                            const int32_t *weights, vi32 *sums) {
    int64_t tap = 0;
    do {
        const int32_t *staged = first + s->taps[tap];
        vi32 weight = vec_load_i32(weights + tap * LANES);
        UNROLL
        for (int i = 0; i < count; i++, staged += s->pixel_lanes) {
            /* Keeps the compiler from holding every pixel's offset, which would spill. */
            __asm__("" : "+r"(staged));
            sums[i] = add_products(bytes, sums[i], vec_load_i32(staged), weight);
        }
    } while (++tap < s->tap_count);
}

/* With a `stride`, there are three taps on neighbouring pixels, and the inputs stay in registers for every turn. */
ALWAYS_INLINE void take_turns(bool bytes, int stride, const depthwise_sums *shared, const int32_t *first,
                              const int32_t *weights, vi32 bias, vi32 *results) {
    enum { TAPS = 3, MAX_INPUTS = 2 * (DEPTHWISE_PIXELS - 1) + TAPS };
    const depthwise_sums s = *shared;
    const int held_taps = stride ? TAPS : 0;
    vi32 sums[DEPTHWISE_PIXELS], inputs[MAX_INPUTS];
    UNROLL
    for (int i = 0; i < (DEPTHWISE_PIXELS - 1) * stride + held_taps; i++)
        inputs[i] = vec_load_i32(first + i * s.taps[1]);
    UNROLL
    for (int i = 0; i < DEPTHWISE_PIXELS; i++)
        sums[i] = bias;
    for (int64_t turn = 0; turn < s.turns; turn++, weights += s.tap_count * LANES) {
        if (!stride)
            add_taps(bytes, DEPTHWISE_PIXELS, &s, first, weights, sums);
        UNROLL
        for (int64_t tap = 0; tap < held_taps; tap++) {
            vi32 weight = vec_load_i32(weights + tap * LANES);
            UNROLL
            for (int i = 0; i < DEPTHWISE_PIXELS; i++)
                sums[i] = add_products(bytes, sums[i], inputs[(int64_t)i * stride + tap], weight);
        }
        end_turn(sums, DEPTHWISE_PIXELS, turn, s.turns);
    }
    UNROLL
    for (int i = 0; i < DEPTHWISE_PIXELS; i++)
        results[i] = sums[i];
}

__attribute__((noinline)) static void sum_groups(bool bytes, const depthwise_sums *s, const int32_t *first,
                                                 const int32_t *weights, vi32 bias, vi32 *results) {
    bool slides = s->tap_count == 3 && s->taps[2] == 2 * s->taps[1];
    if (!bytes)
        take_turns(false, 0, s, first, weights, bias, results);
    else if (slides && s->pixel_lanes == s->taps[1])
        take_turns(true, 1, s, first, weights, bias, results);
    else if (slides && s->pixel_lanes == 2 * s->taps[1])
        take_turns(true, 2, s, first, weights, bias, results);
    else
        take_turns(true, 0, s, first, weights, bias, results);
}

ALWAYS_INLINE void sum_pixels(bool bytes, bool grouped, int count, const depthwise_sums *s, int64_t channel, int64_t x,
                              vi32 *sums) {
    const int64_t vector = (int64_t)((uint64_t)channel / LANES) * s->weight_lanes;
    const int32_t *weights = s->weights + vector, *first = s->staged + x * s->pixel_lanes + channel;
    vi32 bias = vec_load_i32(s->bias + vector), results[DEPTHWISE_PIXELS];
    if (grouped)
        sum_groups(bytes, s, first, weights, bias, results);
    UNROLL
    for (int i = 0; i < count; i++)
        sums[i] = grouped ? results[i] : bias;
    if (!grouped)
        add_taps(bytes, count, s, first, weights, sums);
}

/* Up to `count` pixels of a whole vector of channels, to int8. */
ALWAYS_INLINE void finish_bytes(rescale_form form, int count, const rescale_parameters *parameters, int64_t channel,
                                const vi32 *sums, uint8_t *output, int64_t stride, int64_t pixels) {
    rescale_lanes scale = rescale_load(form, parameters, channel);
    UNROLL
    for (int i = 0; i < count; i += 4) {
        vi8 results = rescale_finish_i8(
            parameters, rescale_apply(form, &scale, sums[i]), rescale_apply(form, &scale, sums[i + 1]),
            rescale_apply(form, &scale, sums[i + 2]), rescale_apply(form, &scale, sums[i + 3]));
        UNROLL
        for (int j = 0; j < 4; j++, output += stride)
            if (i + j <= count - 4 || i + j < pixels)
                vec_store_quarter(output, results, j);
    }
}

ALWAYS_INLINE void sum_to_bytes(bool bytes, bool grouped, rescale_form form, const depthwise_sums *shared,
                                const window_run *run, int64_t channels) {
    const depthwise_sums s = *shared;
    const rescale_parameters parameters = *s.rescale;
    const int64_t stride = run->output_stride, pixels = run->pixels;
    for (int64_t c = 0; c < channels; c += LANES) {
        int64_t x = 0;
        vi32 sums[DEPTHWISE_PIXELS];
        for (; x + 4 < pixels; x += DEPTHWISE_PIXELS) {
            sum_pixels(bytes, grouped, DEPTHWISE_PIXELS, &s, c, x, sums);
            finish_bytes(form, DEPTHWISE_PIXELS, &parameters, run->channel + c, sums, run->output + x * stride + c,
                         stride, pixels - x);
        }
        if (x < pixels) {
            sum_pixels(bytes, grouped, 4, &s, c, x, sums);
            finish_bytes(form, 4, &parameters, run->channel + c, sums, run->output + x * stride + c, stride,
                         pixels - x);
        }
    }
}

ALWAYS_INLINE void finish_any(rescale_form form, const depthwise_sums *s, const window_run *run, int64_t c, int64_t x,
                              int count, const vi32 *sums) {
    int lanes = run->channels - c < LANES ? (int)(run->channels - c) : LANES;
    rescale_lanes scale = s->rescale ? rescale_load(form, s->rescale, run->channel + c) : (rescale_lanes){0};
    for (int i = 0; i < count && x + i < run->pixels; i++) {
        vi32 value = s->rescale ? rescale_finish_i32(s->rescale, rescale_apply(form, &scale, sums[i])) : sums[i];
        uint8_t *output = run->output + (x + i) * run->output_stride;
        if (s->type == TOSART_INT8)
            vec_store_part_i8(output + c, value, lanes);
        else if (s->type == TOSART_INT16 && lanes == LANES)
            vec_store_half(output + 2 * c, (vi8)vec_narrow_i16(value, value), 0);
        else if (s->type == TOSART_INT16)
            vec_store_part_i16(output + 2 * c, value, lanes);
        else
            vec_store_part_i32(output + 4 * c, value, lanes);
    }
}

ALWAYS_INLINE void sum_as(bool bytes, bool grouped, rescale_form form, const depthwise_sums *s, const window_run *run) {
    int64_t whole = s->type == TOSART_INT8 ? run->channels / LANES * LANES : 0;
    if (whole)
        sum_to_bytes(bytes, grouped, form, s, run, whole);
    for (int64_t c = whole; c < run->channels; c += LANES) {
        for (int64_t x = 0; x < run->pixels; x += DEPTHWISE_PIXELS) {
            vi32 sums[DEPTHWISE_PIXELS];
            sum_pixels(bytes, grouped, DEPTHWISE_PIXELS, s, c, x, sums);
            finish_any(form, s, run, c, x, DEPTHWISE_PIXELS, sums);
        }
    }
}

ALWAYS_INLINE void sum(bool bytes, bool grouped, const depthwise_sums *s, const window_run *run) {
    switch (s->rescale ? s->rescale->form : RESCALE_SINGLE) {
    case RESCALE_SINGLE:
        sum_as(bytes, grouped, RESCALE_SINGLE, s, run);
        break;
    case RESCALE_DOUBLE_FLOORED:
        sum_as(bytes, grouped, RESCALE_DOUBLE_FLOORED, s, run);
        break;
    case RESCALE_DOUBLE:
        sum_as(bytes, grouped, RESCALE_DOUBLE, s, run);
        break;
    case RESCALE_ANY:
        sum_as(bytes, grouped, RESCALE_ANY, s, run);
        break;
    }
}

__attribute__((noinline)) static void sum_grouped(bool bytes, const depthwise_sums *sums, const window_run *run) {
    sum(bytes, true, sums, run);
}

enum { LONE_VECTORS = 4 };

/* The sums of so many vectors of channels, whose inputs are staged in registers. */
ALWAYS_INLINE void add_lone_taps(staging_kind kind, int vectors, const depthwise_sums *s, int64_t channel, vi32 *sums) {
    const int64_t first = (int64_t)((uint64_t)channel / LANES) * s->weight_lanes;
    UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = vec_load_i32(s->bias + first + v * s->weight_lanes);
    for (int64_t tap = 0; tap < s->tap_count; tap++) {
        vi32 inputs[LONE_VECTORS];
        UNROLL
        for (int64_t i = 0; i < vectors * LANES; i += channels_staged_at_once(kind))
            stage_channels(kind, s->pixels + tap * depth_of(kind), channel + i, (int32_t *)inputs + i);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = add_products(kind == STAGE_BYTES, sums[v], inputs[v],
                                   vec_load_i32(s->weights + first + v * s->weight_lanes + tap * LANES));
    }
}

ALWAYS_INLINE void sum_lone_as(staging_kind kind, rescale_form form, const depthwise_sums *s, const window_run *run) {
    vi32 sums[LONE_VECTORS];
    int64_t c = 0;
    for (; c + VECTOR_BYTES <= run->channels; c += VECTOR_BYTES) {
        add_lone_taps(kind, LONE_VECTORS, s, c, sums);
        if (s->type != TOSART_INT8) {
            UNROLL
            for (int v = 0; v < LONE_VECTORS; v++)
                finish_any(form, s, run, c + v * LANES, 0, 1, &sums[v]);
            continue;
        }
        UNROLL
        for (int v = 0; v < LONE_VECTORS; v++) {
            rescale_lanes scale = rescale_load(form, s->rescale, run->channel + c + v * LANES);
            sums[v] = rescale_apply(form, &scale, sums[v]);
        }
        vec_store_bytes(run->output + c, rescale_finish_i8(s->rescale, sums[0], sums[1], sums[2], sums[3]));
    }
    for (; c < run->channels; c += LANES) {
        add_lone_taps(kind, 1, s, c, sums);
        finish_any(form, s, run, c, 0, 1, sums);
    }
}

ALWAYS_INLINE void sum_lone(staging_kind kind, const depthwise_sums *s, const window_run *run) {
    switch (s->rescale ? s->rescale->form : RESCALE_SINGLE) {
    case RESCALE_SINGLE:
        sum_lone_as(kind, RESCALE_SINGLE, s, run);
        break;
    case RESCALE_DOUBLE_FLOORED:
        sum_lone_as(kind, RESCALE_DOUBLE_FLOORED, s, run);
        break;
    case RESCALE_DOUBLE:
        sum_lone_as(kind, RESCALE_DOUBLE, s, run);
        break;
    case RESCALE_ANY:
        sum_lone_as(kind, RESCALE_ANY, s, run);
        break;
    }
}

static void sum_lone_widened(const depthwise_sums *sums, const window_run *run) {
    sum_lone(STAGE_WIDENED, sums, run);
}

static void sum_lone_words(const depthwise_sums *sums, const window_run *run) {
    sum_lone(STAGE_WORDS, sums, run);
}

static void stage_widened(const depthwise_staging *staging) {
    stage(STAGE_WIDENED, staging);
}

static void stage_words(const depthwise_staging *staging) {
    stage(STAGE_WORDS, staging);
}

static void sum_words(const depthwise_sums *sums, const window_run *run) {
    if (sums->turns > 1)
        sum_grouped(false, sums, run);
    else
        sum(false, false, sums, run);
}

#ifdef DOT_BYTES
static void stage_bytes(const depthwise_staging *staging) {
    stage(STAGE_BYTES, staging);
}

static void sum_lone_bytes(const depthwise_sums *sums, const window_run *run) {
    sum_lone(STAGE_BYTES, sums, run);
}

static void sum_bytes(const depthwise_sums *sums, const window_run *run) {
    if (sums->turns > 1)
        sum_grouped(true, sums, run);
    else
        sum(true, false, sums, run);
}
#endif

const depthwise_integers FOR_ISA(depthwise_integers) = {
    .lanes = LANES,
#ifdef DOT_BYTES
    .bytes = {"i8_dot4", 4, DOT_BYTES_UNSIGNED ? 128 : 0, stage_bytes, sum_bytes, sum_lone_bytes},
    .walk = FOR_ISA(compute_depthwise_3x3),
#endif
    .widened = {"i8_dot2", 2, 0, stage_widened, sum_words, sum_lone_widened},
    .words = {"i16_dot2", 2, 0, stage_words, sum_words, sum_lone_words},
};
