#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/vector.h"
#include "base/numbers.h"

/* Not a function: clang would merge these calls before it inlined them, and the size would be no constant. */
#define FOR_SIZE(copy, p, ...)                     \
    ((p)->size == 1   ? copy(1, *(p), __VA_ARGS__) \
     : (p)->size == 2 ? copy(2, *(p), __VA_ARGS__) \
     : (p)->size == 4 ? copy(4, *(p), __VA_ARGS__) \
                      : copy(8, *(p), __VA_ARGS__))

ALWAYS_INLINE void strided_sized(int size, copy_plane p, const uint8_t *from, uint8_t *to, int64_t rows,
                                 int64_t columns) {
    /* The longer side makes the inner loop. */
    const bool down = rows > columns;
    const int64_t from_step = down ? p.from_row : p.from_column, to_step = down ? p.to_row : p.to_column;
    for (int64_t line = 0; line < min64(rows, columns); line++) {
        const uint8_t *source = from + line * (down ? p.from_column : p.from_row);
        uint8_t *target = to + line * (down ? p.to_column : p.to_row);
#pragma GCC unroll 4
        for (int64_t i = 0; i < max64(rows, columns); i++)
            memcpy(target + i * to_step, source + i * from_step, (size_t)size);
    }
}

static void strided(const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    FOR_SIZE(strided_sized, p, from, to, rows, columns);
}

static void copy_rows(const copy_plane *plane, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    enum { LONG_ROW = 1024 };
    const copy_plane p = *plane;
    const int64_t bytes = columns * p.size, whole = bytes & -VECTOR_BYTES;
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *source = from + row * p.from_row;
        uint8_t *target = to + row * p.to_row;
        if (bytes >= LONG_ROW) {
            memcpy(target, source, (size_t)bytes);
            continue;
        }
        for (int64_t done = 0; done < whole; done += VECTOR_BYTES)
            vec_store_bytes(target + done, vec_load_bytes(source + done));
        if (whole < bytes)
            vec_store_part(target + whole, vec_load_bytes(source + whole), (int)(bytes - whole));
    }
}

ALWAYS_INLINE void fill_sized(int size, copy_plane p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    const uint64_t repeat = UINT64_MAX / (UINT64_MAX >> (64 - 8 * size));
    const int64_t bytes = columns * size, whole = bytes & -VECTOR_BYTES;
    for (int64_t row = 0; row < rows; row++) {
        uint64_t element = 0;
        memcpy(&element, from + row * p.from_row, (size_t)size);
        vi8 pattern = (vi8)(element * repeat + (vu64){0});
        for (int64_t done = 0; done < whole; done += VECTOR_BYTES)
            vec_store_bytes(to + row * p.to_row + done, pattern);
        if (whole < bytes)
            vec_store_part(to + row * p.to_row + whole, pattern, (int)(bytes - whole));
    }
}

static void fill(const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    FOR_SIZE(fill_sized, p, from, to, rows, columns);
}

/* Vectors are shuffled within groups of 16 bytes, which every level does quickly. */
enum { GROUP = 16, GROUPS = VECTOR_BYTES / GROUP };

/* Transposes one group's width of columns by one vector's length of rows, or the first `rows` of those. */
ALWAYS_INLINE void transpose_tile(int size, copy_plane p, const uint8_t *from, uint8_t *to, int64_t rows) {
    const int side = GROUP / size;
    vi8 v[GROUP], next[GROUP];
    UNROLL
    for (int i = 0; i < side; i++)
        v[i] = vec_load_bytes(from + i * p.from_column);
    UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        UNROLL
        for (int i = 0; i < side; i++)
            next[i] = vec_zip(size, i % 2, v[i / 2], v[i / 2 + side / 2]);
        UNROLL
        for (int i = 0; i < side; i++)
            v[i] = next[i];
    }
    UNROLL
    for (int row = 0; row < GROUPS * side; row++)
        if (row < rows)
            vec_store_group(to + row * p.to_row, v[row % side], row / side);
}

/* There are at least 16 bytes of columns. The last tile of a row overlaps the one before it. */
ALWAYS_INLINE void transpose_sized(int size, copy_plane p, const uint8_t *from, uint8_t *to, int64_t rows,
                                   int64_t columns) {
    const int64_t side = GROUP / size, height = GROUPS * side;
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t next = 0; next < columns; next += side) {
            int64_t column = min64(next, columns - side);
            const uint8_t *source = from + row * size + column * p.from_column;
            uint8_t *target = to + row * p.to_row + column * size;
            if (rows - row >= height)
                transpose_tile(size, p, source, target, height);
            else
                transpose_tile(size, p, source, target, rows - row);
        }
    }
}

static void transpose(const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    if (columns * p->size < GROUP)
        strided(p, from, to, rows, columns);
    else
        FOR_SIZE(transpose_sized, p, from, to, rows, columns);
}

/* Makes `count` groups out of as many, for each 16 of the planes' `bytes`. The last step overlaps the one before. */
ALWAYS_INLINE void shuffle_planes(int count, bool weaving, const copy_plane *p, const uint8_t *from, uint8_t *to,
                                  int64_t bytes) {
    const int64_t from_apart = weaving ? p->from_column : GROUP, to_apart = weaving ? GROUP : p->to_row;
    byte_group picks[MAX_WOVEN * MAX_WOVEN], sources[MAX_WOVEN];
    UNROLL
    for (int i = 0; i < count * count; i++)
        memcpy(&picks[i], p->picks[i / count][i % count], GROUP);
    for (int64_t next = 0; next < bytes; next += GROUP) {
        const int64_t done = min64(next, bytes - GROUP);
        UNROLL
        for (int i = 0; i < count; i++)
            memcpy(&sources[i], from + done * (weaving ? 1 : count) + i * from_apart, GROUP);
        UNROLL
        for (int target = 0; target < count; target++) {
            byte_group merged = {0};
            UNROLL
            for (int i = 0; i < count; i++)
                merged |= group_pick(sources[i], picks[target * count + i]);
            memcpy(to + done * (weaving ? count : 1) + target * to_apart, &merged, GROUP);
        }
    }
}

ALWAYS_INLINE void shuffle(bool weaving, const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows,
                           int64_t columns) {
    const int64_t count = weaving ? columns : rows, bytes = (weaving ? rows : columns) * p->size;
    if (bytes < GROUP)
        strided(p, from, to, rows, columns);
    else if (count == 2)
        shuffle_planes(2, weaving, p, from, to, bytes);
    else if (count == 3)
        shuffle_planes(3, weaving, p, from, to, bytes);
    else
        shuffle_planes(4, weaving, p, from, to, bytes);
}

static void weave(const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    shuffle(true, p, from, to, rows, columns);
}

static void unweave(const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    shuffle(false, p, from, to, rows, columns);
}

const copy_kernels FOR_ISA(copy_kernels) = {strided, copy_rows, fill, transpose, weave, unweave};
