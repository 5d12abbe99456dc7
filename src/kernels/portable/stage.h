/* The stages of a chain. A strip of vectors goes from one to the next in the registers of a tail call's arguments. */
#pragma once

#include "base/numbers.h"
#include "kernels/formats.h"

/* The strip starts at `row` and `column`, and runs across or `down`. Only the first `lanes` of each vector count. */
#define STRIP_PARAMETERS \
    const chain_link *link, const block_operand *operands, int64_t row, int64_t column, bool down, int lanes

typedef void wide_stage(STRIP_PARAMETERS, vi32 v0, vi32 v1, vi32 v2, vi32 v3, vi32 v4, vi32 v5, vi32 v6, vi32 v7);
typedef void single_stage(STRIP_PARAMETERS, vi32 v0);

typedef struct strip {
    const chain_link *link;
    const block_operand *operands;
    int64_t row, column;
    bool down;
    int lanes, vectors;
} strip;

/* Defines a stage by an inline `body(strip, vi32 *vectors, ...)`. */
#define STAGE(name, body, ...)                                                                                         \
    static void name##_wide(STRIP_PARAMETERS, vi32 v0, vi32 v1, vi32 v2, vi32 v3, vi32 v4, vi32 v5, vi32 v6,           \
                            vi32 v7) {                                                                                 \
        vi32 v[STRIP_VECTORS] = {v0, v1, v2, v3, v4, v5, v6, v7};                                                      \
        body((strip){link, operands, row, column, down, lanes, STRIP_VECTORS}, v, __VA_ARGS__);                        \
        ((wide_stage *)link[1].wide)(link + 1, operands, row, column, down, lanes, v[0], v[1], v[2], v[3], v[4], v[5], \
                                     v[6], v[7]);                                                                      \
    }                                                                                                                  \
    static void name##_single(STRIP_PARAMETERS, vi32 v0) {                                                             \
        vi32 v[STRIP_VECTORS] = {v0};                                                                                  \
        body((strip){link, operands, row, column, down, lanes, 1}, v, __VA_ARGS__);                                    \
        ((single_stage *)link[1].single)(link + 1, operands, row, column, down, lanes, v[0]);                          \
    }
#define STAGE_FIELDS(name) .wide = (any_stage *)name##_wide, .single = (any_stage *)name##_single

/* Where an operand holds the strip's first vector, and how far apart the others are. */
typedef struct strip_place {
    uint8_t *at;
    int64_t step;
} strip_place;

ALWAYS_INLINE strip_place place_of(strip s, int which) {
    const block_operand *operand = &s.operands[s.link->operands[which]];
    return (strip_place){operand->at + s.row * operand->row_stride + s.column * operand->column_stride,
                         s.down ? operand->row_stride : LANES * operand->column_stride};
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

ALWAYS_INLINE void apply_with(strip s, vi32 *v, lane_function *function, int inputs, element_format format,
                              strip_place b, strip_place c) {
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        v[i] = function((lane_inputs){.a = v[i],
                                      .b = inputs > 1 ? load_lanes(format, b.at + i * b.step) : (vi32){0},
                                      .c = inputs > 2 ? load_lanes(format, c.at + i * c.step) : (vi32){0},
                                      .p = &s.link->parameters});
}

/* A light function is bound by its loads, so an operand that repeats is worth loading only once. */
ALWAYS_INLINE void apply(strip s, vi32 *v, lane_function *function, int inputs, element_format format, bool light) {
    strip_place b = inputs > 1 ? place_of(s, 0) : (strip_place){0}, c = inputs > 2 ? place_of(s, 1) : (strip_place){0};
    if (light && s.vectors > 1 && !b.step && !c.step)
        apply_with(s, v, function, inputs, format, (strip_place){b.at, 0}, (strip_place){c.at, 0});
    else
        apply_with(s, v, function, inputs, format, b, c);
}

/* A file lists its lane functions once, as (opcode, function, cycles, inputs, format), and expands the list with each
 * of these. */
#define LANE_STAGE(code, function, cycles, inputs, format) \
    STAGE(function, apply, function, inputs, FORMAT_##format, (cycles) <= 2)
#define LANE_VARIANT(code, function, cycles, inputs, format) \
    {DO_##code, FORMAT_##format, cycles, STAGE_FIELDS(function)},

#define UNARY(X, code, function, cycles) X(code, function, cycles, 1, WORD)
#define BINARY(X, code, function, cycles) X(code, function, cycles, 2, WORD)
#define TERNARY(X, code, function, cycles) X(code, function, cycles, 3, WORD)
