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

/* Each row moves as two pieces of a constant size, which may overlap. */
ALWAYS_INLINE void copy_short_rows(size_t piece, copy_plane p, const uint8_t *from, uint8_t *to, int64_t rows,
                                   size_t bytes) {
    for (int64_t row = 0; row < rows; row++) {
        memcpy(to + row * p.to_row, from + row * p.from_row, piece);
        memcpy(to + row * p.to_row + bytes - piece, from + row * p.from_row + bytes - piece, piece);
    }
}

static void copy_rows(const copy_plane *plane, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    enum { LONG_ROW = 1024 };
    const copy_plane p = *plane;
    const size_t bytes = (size_t)(columns * p.size);
    if (bytes >= LONG_ROW) {
        for (int64_t row = 0; row < rows; row++)
            memcpy(to + row * p.to_row, from + row * p.from_row, bytes);
    } else if (bytes >= VECTOR_BYTES) {
        for (int64_t row = 0; row < rows; row++) {
            const uint8_t *source = from + row * p.from_row;
            uint8_t *target = to + row * p.to_row;
            for (size_t done = 0; done + VECTOR_BYTES < bytes; done += VECTOR_BYTES)
                vec_store_bytes(target + done, vec_load_bytes(source + done));
            vec_store_bytes(target + bytes - VECTOR_BYTES, vec_load_bytes(source + bytes - VECTOR_BYTES));
        }
    } else if (bytes >= 32) {
        copy_short_rows(32, p, from, to, rows, bytes);
    } else if (bytes >= 16) {
        copy_short_rows(16, p, from, to, rows, bytes);
    } else if (bytes >= 8) {
        copy_short_rows(8, p, from, to, rows, bytes);
    } else if (bytes >= 4) {
        copy_short_rows(4, p, from, to, rows, bytes);
    } else if (bytes >= 2) {
        copy_short_rows(2, p, from, to, rows, bytes);
    } else {
        copy_short_rows(1, p, from, to, rows, bytes);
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

/* Transposes one group's width of columns by one vector's length of rows, or the first `rows` of those. Past `columns`,
 * a row gets copies of its last. */
ALWAYS_INLINE void transpose_tile(int size, copy_plane p, const uint8_t *from, uint8_t *to, int64_t rows,
                                  int64_t columns) {
    const int side = GROUP / size;
    vi8 v[GROUP], next[GROUP];
    UNROLL
    for (int i = 0; i < side; i++)
        v[i] = vec_load_bytes(from + min64(i, columns - 1) * p.from_column);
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
                transpose_tile(size, p, source, target, height, side);
            else
                transpose_tile(size, p, source, target, rows - row, side);
        }
    }
}

/* Rows of less than a group, which adjoin. Each is stored as a whole group, whose excess the next rows overwrite. */
ALWAYS_INLINE void transpose_short_rows(int size, copy_plane p, const uint8_t *from, uint8_t *to, int64_t rows,
                                        int64_t columns) {
    const int64_t height = GROUPS * (GROUP / size), spilling = max64(rows - GROUP / p.to_row, 0);
    for (int64_t row = 0; row < spilling; row += height)
        transpose_tile(size, p, from + row * size, to + row * p.to_row, spilling - row, columns);
    strided_sized(size, p, from + spilling * size, to + spilling * p.to_row, rows - spilling, columns);
}

static void transpose(const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    if (columns * p->size >= GROUP)
        FOR_SIZE(transpose_sized, p, from, to, rows, columns);
    else if (p->to_row == columns * p->size)
        FOR_SIZE(transpose_short_rows, p, from, to, rows, columns);
    else
        strided(p, from, to, rows, columns);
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

/* Returns how many rows it has copied. A whole group is stored each time, and the next overwrites its spare bytes. */
ALWAYS_INLINE int64_t pack_groups(int count, const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows) {
    const int64_t from_row = p->from_row, to_row = p->to_row, packed_rows = p->packed_rows;
    byte_group picks[MAX_WOVEN];
    UNROLL
    for (int i = 0; i < count; i++)
        memcpy(&picks[i], p->picks[0][i], GROUP);
    int64_t row = 0;
    for (from += p->source_start; (rows - row) * to_row >= GROUP; row += packed_rows) {
        byte_group merged = {0}, source;
        UNROLL
        for (int i = 0; i < count; i++) {
            memcpy(&source, from + row * from_row + (int64_t)i * GROUP, GROUP);
            merged |= group_pick(source, picks[i]);
        }
        memcpy(to + row * to_row, &merged, GROUP);
    }
    return row;
}

static void pack(const copy_plane *p, const uint8_t *from, uint8_t *to, int64_t rows, int64_t columns) {
    int64_t done;
    if (p->source_groups == 1)
        done = pack_groups(1, p, from, to, rows);
    else if (p->source_groups == 2)
        done = pack_groups(2, p, from, to, rows);
    else
        done = pack_groups(MAX_WOVEN, p, from, to, rows);
    if (done < rows)
        strided(p, from + done * p->from_row, to + done * p->to_row, rows - done, columns);
}

const copy_kernels FOR_ISA(copy_kernels) = {strided, copy_rows, fill, transpose, weave, unweave, pack};
