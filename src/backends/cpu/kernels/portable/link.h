/* The links of a chain. A strip of vectors goes from one to the next in the registers of a tail call's arguments. */
#pragma once

#include "backends/cpu/kernels/formats.h"
#include "base/numbers.h"

/* The strip's first vector is at `row` and `column`. More parameters would leave a link too few free registers. */
#define STRIP_PARAMETERS const chain_link *link, const block_operand *operands, int64_t row, int64_t column

typedef void wide_link(STRIP_PARAMETERS, vi32 v0, vi32 v1, vi32 v2, vi32 v3, vi32 v4, vi32 v5, vi32 v6, vi32 v7);
typedef void single_link(STRIP_PARAMETERS, vi32 v0);

typedef struct strip {
    const chain_link *link;
    const block_operand *operands;
    int64_t row, column;
    int vectors;
} strip;

/* Defines a link by an inline `body(strip, vi32 *vectors, ...)`. The chain goes on if `continues`. */
#define LINK(name, continues, body, ...)                                                                           \
    static void name##_wide(STRIP_PARAMETERS, vi32 v0, vi32 v1, vi32 v2, vi32 v3, vi32 v4, vi32 v5, vi32 v6,       \
                            vi32 v7) {                                                                             \
        vi32 v[STRIP_VECTORS] = {v0, v1, v2, v3, v4, v5, v6, v7};                                                  \
        body((strip){link, operands, row, column, STRIP_VECTORS}, v, __VA_ARGS__);                                 \
        if (continues)                                                                                             \
            ((wide_link *)link[1].wide)(link + 1, operands, row, column, v[0], v[1], v[2], v[3], v[4], v[5], v[6], \
                                        v[7]);                                                                     \
    }                                                                                                              \
    static void name##_single(STRIP_PARAMETERS, vi32 v0) {                                                         \
        vi32 v[STRIP_VECTORS] = {v0};                                                                              \
        body((strip){link, operands, row, column, 1}, v, __VA_ARGS__);                                             \
        if (continues)                                                                                             \
            ((single_link *)link[1].single)(link + 1, operands, row, column, v[0]);                                \
    }
#define LINK_FIELDS(name) .wide = (any_link_function *)name##_wide, .single = (any_link_function *)name##_single

/* Where an operand holds the strip's vectors. */
typedef struct strip_place {
    uint8_t *at, *middle;
    int64_t stride, three_strides;
} strip_place;

ALWAYS_INLINE strip_place place_of(strip s, int which) {
    const block_operand *operand = &s.operands[s.link->operands[which]];
    uint8_t *at = operand->at + s.row * operand->row_stride + s.column * operand->column_stride;
    if (s.vectors == 1)
        return (strip_place){.at = at};
    strip_place place = {at, at + operand->half_stride, operand->vector_stride, 3 * operand->vector_stride};
    /* Four registers reach all eight vectors. Left to itself, gcc takes one for each and saves others to free them. */
    __asm__("" : "+r"(place.at), "+r"(place.middle), "+r"(place.three_strides));
    return place;
}

ALWAYS_INLINE strip_place repeated(strip_place place) {
    return (strip_place){place.at, place.middle, 0, 0};
}

ALWAYS_INLINE uint8_t *vector_at(strip_place place, int index) {
    return (index < 4 ? place.at : place.middle) + (index % 4 == 3 ? place.three_strides : index % 4 * place.stride);
}

/* One vector of each input, as integers and as floats. */
typedef struct lane_inputs {
    union {
        vi32 a;
        vf32 fa;
    };
    union {
        vi32 b;
        vf32 fb;
    };
    union {
        vi32 c;
        vf32 fc;
    };
    const instruction_parameters *p;
} lane_inputs;

typedef vi32 lane_function(lane_inputs x);

/* Defines a lane_function by an expression in `x`. */
#define LANE_FUNCTION(name, ...)             \
    ALWAYS_INLINE vi32 name(lane_inputs x) { \
        return (vi32)(__VA_ARGS__);          \
    }

ALWAYS_INLINE void apply_with(strip s, vi32 *v, lane_function *function, int loads, element_format format,
                              strip_place b, strip_place c) {
    const instruction_parameters *p = &s.link->parameters;
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        v[i] = function((lane_inputs){.a = v[i],
                                      .b = loads > 0 ? load_lanes(format, vector_at(b, i)) : vec_splat_i32(p->low),
                                      .c = loads > 1 ? load_lanes(format, vector_at(c, i)) : vec_splat_i32(p->high),
                                      .p = p});
}

/* A light function is bound by its loads, so an operand that repeats is worth loading only once. */
ALWAYS_INLINE void apply(strip s, vi32 *v, lane_function *function, int loads, element_format format, bool light) {
    strip_place b = loads > 0 ? place_of(s, 0) : (strip_place){0}, c = loads > 1 ? place_of(s, 1) : (strip_place){0};
    if (light && s.vectors > 1 && !b.stride && !c.stride)
        apply_with(s, v, function, loads, format, repeated(b), repeated(c));
    else
        apply_with(s, v, function, loads, format, b, c);
}

/* A file lists its lane functions once, as (opcode, function, cycles, inputs in memory, their format), and expands the
 * list with each of these. */
#define LANE_LINK(code, function, cycles, loads, format) \
    LINK(function##_##format, true, apply, function, loads, FORMAT_##format, (cycles) <= 2)
#define LANE_VARIANT(code, function, cycles, loads, format) \
    {DO_##code, FORMAT_##format, cycles, LINK_FIELDS(function##_##format)},

#define UNARY(X, code, function, cycles) X(code, function, cycles, 0, WORD)
#define BINARY(X, code, function, cycles) X(code, function, cycles, 1, WORD)
#define TERNARY(X, code, function, cycles) X(code, function, cycles, 2, WORD)
/* Finding an operand takes longer than a light function does, so these have a second form for constants. */
#define LIGHT_BINARY(X, code, function) BINARY(X, code, function, 1.5f) X(code, function, 1, 0, FIXED)
#define LIGHT_TERNARY(X, code, function) TERNARY(X, code, function, 2) X(code, function, 1, 0, FIXED)
