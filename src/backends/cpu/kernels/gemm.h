/* Matrix products, which also serve every convolution: docs/convolution.md tells how they fit together.
 *
 * A dot product is cut into steps of `depth` adjacent input elements. Weights are packed in panels, each laid out as
 * [step][column][depth]. The last panel has only as many vectors of columns as it needs.
 *
 * Offsets and strides count bytes. */
#pragma once

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/rescale_parameters.h"

/* What a stage makes of an fp32 sum, x. */
typedef enum tail_kind {
    TAIL_CLAMP,
    TAIL_GATE,     /* x * (clamp(x + offset) * factor), as in hard swish */
    TAIL_ADD,      /* x + operand */
    TAIL_MULTIPLY, /* x * operand */
    TAIL_LEAK,     /* x >= 0 ? x : x * operand */
} tail_kind;

typedef struct tail_stage {
    tail_kind kind;
    float low, high, offset, factor;
    const uint8_t *operand; /* at the task's first row and column 0; whole vectors are read */
    int64_t row_stride;
} tail_stage;

enum { MAX_TAIL_STAGES = 6 };

typedef struct gemm_tail {
    int count;
    tail_stage stages[MAX_TAIL_STAGES];
} gemm_tail;

/* Any number of rows by one panel. */
typedef struct gemm_task {
    const uint8_t *input; /* step s of row r is at input + row_offsets[r] + step_offsets[s] */
    const int64_t *row_offsets, *step_offsets;
    int64_t rows, steps; /* there may be no steps */
    bool in_fours;       /* the steps come in whole groups of four adjacent ones */
    const uint8_t *weights;
    bool prefetches; /* as many bytes as its own weights have, from the end of those */

    const uint8_t *bias;      /* what the sums start from, in whole vectors */
    int64_t bias_stride;      /* from row to row: 0 for a true bias */
    const uint8_t *row_terms; /* NULL, or a vector for each row, to subtract from its integer sums */

    uint8_t *result;
    int64_t result_stride;
    int columns;                       /* a multiple of the kernel's `granule` */
    const gemm_tail *tail;             /* for floats; may be NULL */
    const rescale_parameters *rescale; /* NULL for fp32 or int32 results, else they are int8. Not RESCALE_ANY. */
    int64_t column;                    /* the panel's first, in `tail` and `rescale` */
} gemm_task;

enum { MAX_PANEL_COLUMNS = 64 };

typedef struct gemm_kernel {
    const char *name;
    void (*multiply)(const gemm_task *task);
    tosart_type input, weights; /* TOSART_UINT8 stands for int8 plus 128 */
    int depth;
    int lanes, vectors; /* a whole panel has lanes * vectors columns */
    int rows;           /* of a tile */
    int granule;        /* 1 where the level can store a part of a vector, else `lanes` */
    bool rescales;      /* whether a task may have `rescale` */
    double products;    /* a cycle, roughly */
} gemm_kernel;

/* Copies pixels into a dense array of the kernel's input type. It may write a vector too much. */
typedef struct gemm_staging {
    int64_t channels, channel_stride;
    int32_t zero_point;
} gemm_staging;

typedef void gemm_stage_function(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                                 uint8_t *to);

typedef struct gemm_floats {
    gemm_kernel kernel;
    gemm_stage_function *stage;
} gemm_floats;

typedef struct gemm_integers {
    gemm_kernel words;    /* int16 by int16 */
    gemm_kernel widening; /* int16 by int8 */
    gemm_kernel bytes;    /* the level's best for int8 by int8, which may be `widening` */
    /* To the input of `bytes`, from int8: widening also subtracts the zero point. And from int16 to int16. */
    gemm_stage_function *stage_bytes, *stage_words;
} gemm_integers;

/* A stretch of the dot products of a panel's columns, to be packed into whole steps. */
typedef struct gemm_run {
    const uint8_t *first;
    int64_t column_stride, stride;
    int64_t length;
    int columns;
} gemm_run;

/* A panel's sums on their way to the result. */
typedef struct gemm_tile {
    const uint8_t *sums;
    uint8_t *result;
    int64_t sums_stride, result_stride;
    int64_t rows, column;
    int columns;
} gemm_tile;

/* What 48-bit sums need for a RESCALE: an entry for each column, in whole vectors. */
typedef struct gemm_wide_scales {
    const int64_t *multiplier, *shift;
} gemm_wide_scales;

typedef struct gemm_packing {
    /* Reads nothing but the run's elements. Returns the end of what it wrote. */
    uint8_t *(*pack)(const gemm_kernel *kernel, const gemm_run *run, uint8_t *to);
    /* Leaves each int16's low byte, unsigned, and puts the high one `bytes` further on. */
    void (*split)(uint8_t *packed, int64_t bytes);
} gemm_packing;

typedef struct gemm_finishes {
    /* From int32 to int8, int16 or int32. */
    void (*rescale)(const gemm_tile *tile, const rescale_parameters *parameters, tosart_type type);
    /* The same without the scaling: only the zero point and the clamp. */
    void (*narrow)(const gemm_tile *tile, const rescale_parameters *parameters, tosart_type type);
    /* result = totals + (sums << shift), from int32 to whole vectors of int64. */
    void (*add_wide)(const gemm_tile *tile, const uint8_t *totals, int64_t totals_stride, int shift);
    /* The scaling of a RESCALE, from int64 to whole vectors of int32. */
    void (*scale_wide)(const gemm_tile *tile, const gemm_wide_scales *scales);
} gemm_finishes;

DECLARE_PORTABLE(gemm_floats, gemm_floats);
DECLARE_DOT(gemm_integers, gemm_integers);
DECLARE_PORTABLE(gemm_packing, gemm_packing);
DECLARE_PORTABLE(gemm_finishes, gemm_finishes);
