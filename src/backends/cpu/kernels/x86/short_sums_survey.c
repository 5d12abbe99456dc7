/* Proves which slices' sums fit 16 bits. By Cauchy and Schwarz a lane's does, if its inputs' sum of squares times its
 * weights' is at most the square of INT16_MAX. */
#include "backends/cpu/kernels/dot.h"
#include "backends/cpu/kernels/x86/short_sums.h"
#include "base/numbers.h"

static void survey_weights(uint8_t *panel, int64_t slices, int columns, uint16_t *limits, int32_t *column_sums) {
    const int64_t vectors = ceil_div(columns, LANES);
    vi32 totals[PANEL_VECTORS] = {0};
    for (int64_t slice = 0; slice < slices; slice++, panel += QUADS * vectors * VECTOR_BYTES) {
        vi32 largest = vec_splat_i32(1);
        for (int v = 0; v < vectors; v++) {
            vi32 first_squares = {0}, second_squares = {0};
            UNROLL
            for (int q = 0; q < QUADS; q++) {
                uint8_t *at = panel + (q * vectors + v) * VECTOR_BYTES;
                vi8 quad = vec_load_bytes(at);
                vi16 even = (vi16)((vu16)quad << 8) >> 8, odd = (vi16)quad >> 8;
                vu32 squares = (vu32)((vu16)(even * even) + (vu16)(odd * odd));
                first_squares += (vi32)(squares & UINT16_MAX);
                second_squares += (vi32)(squares >> 16);
                totals[v] = dot_words(totals[v], even + odd, vec_splat_i16(1));
                vec_store_bytes(at, quad ^ INT8_MIN);
            }
            largest = vec_max_i32(largest, vec_max_i32(first_squares, second_squares));
        }
        UNROLL
        for (int distance = LANES / 2; distance; distance /= 2)
            largest = vec_max_i32(largest, vec_lanes_from(largest, distance));
        /* The inputs' sum saturates at UINT16_MAX. */
        limits[slice] = (uint16_t)min64(min64(limits[slice], UINT16_MAX - 1), INT16_MAX * INT16_MAX / largest[0]);
    }
    memcpy(column_sums, totals, (size_t)vectors * VECTOR_BYTES);
}

/* Each vector gets a quad of each row, and repeats the last two rows. */
ALWAYS_INLINE void load_quads(const uint8_t *const rows[TILE_ROWS], int64_t offset, __m256i quads[QUADS]) {
    __m256i loaded[4];
    UNROLL
    for (int r = 0; r < 4; r++)
        loaded[r] = _mm256_loadu2_m128i((const void *)(rows[4 + r % 2] + offset), (const void *)(rows[r] + offset));
    __m256i first = _mm256_unpacklo_epi32(loaded[0], loaded[1]), second = _mm256_unpacklo_epi32(loaded[2], loaded[3]);
    quads[0] = _mm256_unpacklo_epi64(first, second);
    quads[1] = _mm256_unpackhi_epi64(first, second);
    first = _mm256_unpackhi_epi32(loaded[0], loaded[1]);
    second = _mm256_unpackhi_epi32(loaded[2], loaded[3]);
    quads[2] = _mm256_unpacklo_epi64(first, second);
    quads[3] = _mm256_unpackhi_epi64(first, second);
}

/* Writes the slice either way, and returns whether it is short. */
ALWAYS_INLINE bool try_short(const __m256i quads[QUADS], int8_t centre, uint16_t limit, short_slice *to) {
    __m256i squares = {0}, total = {0}, largest = {0}, largest_pair = {0};
    UNROLL
    for (int q = 0; q < QUADS; q++) {
        __m256i values = _mm256_subs_epi8(quads[q], _mm256_set1_epi8(centre)), sizes = _mm256_abs_epi8(values);
        __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), values);
        _mm256_storeu_si256((void *)to->quads[q], values);
        squares = _mm256_adds_epu16(squares, _mm256_maddubs_epi16(sizes, sizes));
        total = _mm256_add_epi16(total, pairs);
        largest = _mm256_max_epu8(largest, sizes);
        largest_pair = _mm256_max_epu16(largest_pair, _mm256_abs_epi16(pairs));
    }
    _mm256_storeu_si256((void *)to->starts, _mm256_mullo_epi16(total, _mm256_set1_epi16(-WEIGHT_OFFSET)));
    /* A size of 127 may have been more. Sums may wrap on the way, but a pair's two products would saturate. */
    __m256i excess = _mm256_subs_epu8(largest, _mm256_set1_epi8(INT8_MAX - 1)) |
                     _mm256_subs_epu16(largest_pair, _mm256_set1_epi16(INT16_MAX / UINT8_MAX)) |
                     _mm256_subs_epu16(squares, _mm256_set1_epi16((int16_t)limit));
    return _mm256_testz_si256(excess, excess);
}

/* Returns what the slice adds to its rows' starts. */
ALWAYS_INLINE __m256i make_long(const __m256i quads[QUADS], int8_t centre, long_slice *to) {
    __m256i total = {0};
    UNROLL
    for (int half = 0; half < 2 * QUADS; half++) {
        __m256i high = half % 2 ? quads[half / 2] : _mm256_slli_epi16(quads[half / 2], 8);
        __m256i words = _mm256_sub_epi16(_mm256_srai_epi16(high, 8), _mm256_set1_epi16(centre));
        _mm256_storeu_si256((void *)to->words[half], words);
        total = _mm256_add_epi16(total, words);
    }
    return _mm256_madd_epi16(total, _mm256_set1_epi16(-WEIGHT_OFFSET));
}

static void survey_input(const gemm_task *task, int8_t centre, const uint16_t *limits, uint8_t *surveyed) {
    const int64_t *offsets = task->slice_offsets, slices = task->slices;
    for (int64_t first = 0; first < task->rows; first += TILE_ROWS) {
        const uint8_t *rows[TILE_ROWS];
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++)
            rows[r] = task->input + task->row_offsets[min64(first + r, task->rows - 1)];
        surveyed_tile *tile = (surveyed_tile *)surveyed;
        surveyed += surveyed_tile_bytes(slices);
        short_slice *shorts = (short_slice *)(tile + 1), *next_short = shorts;
        long_slice *longs = (long_slice *)surveyed;
        __m256i long_starts = {0};
        for (int64_t slice = 0; slice < slices; slice++) {
            __m256i quads[QUADS];
            load_quads(rows, offsets[slice], quads);
            if (try_short(quads, centre, limits[slice], next_short)) {
                next_short++->index = slice;
            } else {
                long_starts = _mm256_add_epi32(long_starts, make_long(quads, centre, --longs));
                longs->index = slice;
            }
        }
        _mm256_storeu_si256((void *)tile->long_starts, long_starts);
        tile->short_count = next_short - shorts;
    }
}

static int64_t input_bytes(int64_t rows, int64_t slices) {
    return ceil_div(rows, TILE_ROWS) * surveyed_tile_bytes(slices);
}

const gemm_survey FOR_ISA(short_sums_survey) = {survey_weights, survey_input, input_bytes, .cycles = 28};
