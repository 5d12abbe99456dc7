/* Matrix products, which also serve every convolution: docs/convolution.md tells how they fit together.
 *
 * The result has M rows and N columns, and its dot products have K elements. A tile of MR rows by NR columns stays in
 * registers, and takes a slice of KR adjacent elements at a time. Weights are packed in panels, each laid out as
 * [slice][column][KR]. The last panel has only as many vectors of columns as it needs.
 *
 * Offsets and strides count bytes. */
#pragma once

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/rescale_parameters.h"

/* What an action makes of an fp32 sum, x. */
typedef enum tail_kind {
    TAIL_CLAMP,
    TAIL_GATE,     /* x * (clamp(x + offset) * factor), as in hard swish */
    TAIL_ADD,      /* x + operand */
    TAIL_MULTIPLY, /* x * operand */
    TAIL_LEAK,     /* x >= 0 ? x : x * operand */
} tail_kind;

typedef struct tail_action {
    tail_kind kind;
    float low, high, offset, factor;
    const uint8_t *operand; /* at the task's first row and column 0; whole vectors are read */
    int64_t row_stride;
} tail_action;

enum { MAX_TAIL_ACTIONS = 6 };

typedef struct gemm_tail {
    int count;
    tail_action actions[MAX_TAIL_ACTIONS];
} gemm_tail;

enum { GEMM_GROUP_ROWS = 16 };

/* A matrix unit loads GEMM_GROUP_ROWS evenly spaced places at once. A group starts at a row, and takes those that
 * follow while they lie on its places. Its other places are read too, and their sums are dropped. */
typedef struct gemm_row_groups {
    int64_t spacing, count;
    const int64_t *starts; /* each group's first row, and then the number of rows, twice */
    const uint8_t *places; /* each row's in its group, plus GEMM_GROUP_ROWS in every second group */
} gemm_row_groups;

/* For narrow weights: a panel's slices are followed by its scales, as [block][column]. Weights of 16 bits have none,
 * fp8 may, and all others must. Scales in fp16 or bf16, which only fp8 and int8 have, round each weight to that. */
typedef struct gemm_scaling {
    tosart_type type; /* TOSART_TYPE_UNKNOWN for none */
    int64_t block_slices;
} gemm_scaling;

/* Gives one sum of a task, without its bias, by the plain dot product. */
typedef struct gemm_repair {
    float (*sum)(const void *state, int64_t row, int64_t column);
    const void *state;
} gemm_repair;

/* Any number of rows by one panel. */
typedef struct gemm_task {
    const uint8_t *input; /* slice s of row r is at input + row_offsets[r] + slice_offsets[s] */
    const int64_t *row_offsets, *slice_offsets;
    int64_t rows, slices;          /* there may be no slices */
    bool in_fours;                 /* the slices come in fours that are adjacent */
    const gemm_row_groups *groups; /* for a matrix unit, which needs a slice at least and takes no `bias_stride` */
    int input_plane, weight_plane; /* which bytes of an int16 these are: 0 for the low ones */
    const uint8_t *weights;
    gemm_scaling scaling;
    bool prefetches; /* as many bytes as its own weights have, from the end of those */

    const uint8_t *bias;            /* what the sums start from, in whole vectors */
    int64_t bias_stride;            /* from row to row: 0 for a true bias */
    const uint8_t *row_corrections; /* NULL, or a vector for each row, to subtract from its integer sums */
    const gemm_repair *repair;      /* for a kernel that splits floats */

    uint8_t *result;
    int64_t result_stride;
    int columns;                       /* a multiple of the kernel's `granule` */
    const gemm_tail *tail;             /* for floats; may be NULL */
    const rescale_parameters *rescale; /* NULL for fp32 or int32 results, else they are int8. Not RESCALE_ANY. */
    int64_t column;                    /* the panel's first, in `tail` and `rescale` */
} gemm_task;

enum { MAX_PANEL_COLUMNS = 64, NARROW_BLOCK_UNIT = 8 };

/* Copies pixels into a dense array of the kernel's `staged` type. It may write a vector too much. */
typedef struct gemm_staging {
    int64_t channels, channel_stride;
    int64_t zero_channels; /* to add after each pixel's own */
    int32_t zero_point;
} gemm_staging;

typedef void gemm_stage_function(const gemm_staging *staging, const uint8_t *from, int64_t pixel_stride, int64_t pixels,
                                 uint8_t *to);

/* A stretch of the dot products of a panel's columns, to be packed into whole slices. */
typedef struct gemm_run {
    const uint8_t *first;
    int64_t column_stride, stride;
    int64_t length;
    int columns;
} gemm_run;

/* Reads nothing but the run's elements, and fills the rest of the last slice and vector with zeros. Returns the end of
 * what it wrote. */
typedef uint8_t *gemm_pack_function(const gemm_run *run, uint8_t *to);

/* A kernel that sums in 16 bits where it can prove that safe first looks over both operands. Its tasks need a slice at
 * least, and take no `bias_stride` or `row_corrections`. */
typedef struct gemm_survey {
    /* Finishes a packed panel, and lowers each slice's limit to what its weights allow. Gives whole vectors of the
     * columns' sums. */
    void (*weights)(uint8_t *panel, int64_t slices, int columns, uint16_t *limits, int32_t *column_sums);
    /* Makes what `multiply` takes as the task's input, for every panel. It takes `centre` off each element. */
    void (*input)(const gemm_task *task, int8_t centre, const uint16_t *limits, uint8_t *surveyed);
    int64_t (*input_bytes)(int64_t rows, int64_t slices);
    int cycles; /* for each slice of a tile's rows */
} gemm_survey;

/* All that the back end knows of a matrix kernel. */
typedef struct gemm_kernel {
    const char *name;
    tosart_type input, weights, sums; /* of the products that it serves */
    /* The input as `multiply` reads it. TOSART_UINT8 stands for int8 plus 128. A wider integer has lost its zero
     * point. An int16 that is staged as int8 makes two planes: `stage` takes the first byte of each element. An fp32
     * that is staged as bf16 is split into SPLIT_PARTS. */
    tosart_type staged;

    int mr, nr, kr;   /* a tile's rows, a panel's columns, and the elements of a slice */
    int lanes;        /* a panel has whole vectors of so many columns: a power of two */
    int granule;      /* 1 where it can store a part of a vector, else `lanes` */
    int column_bytes; /* of packed weights, in each slice */

    gemm_stage_function *stage;
    gemm_pack_function *pack;
    /* For int16 weights: leaves each one's low byte, unsigned, and puts the high one `bytes` further on. */
    void (*split)(uint8_t *packed, int64_t bytes);
    const gemm_survey *survey; /* or NULL */

    /* Only for a kernel on a matrix unit: asks the system for the use of it. */
    bool (*request_unit)(void);
    /* Optional: a thread calls these round its calls of `multiply`. No code of the library's user runs between. */
    void (*enter)(void), (*leave)(void);
    void (*multiply)(const gemm_task *task);
    /* For narrow weights, whose runs must be whole slices: makes a task's `weights` a panel, at its `result`, of the
     * kernel whose weights have the input's type. That is faster for all but a few rows. */
    void (*widen)(const gemm_task *task);
    bool rescales;   /* whether a task may have `rescale` */
    double products; /* a cycle, roughly */
} gemm_kernel;

static inline bool gemm_is_on_unit(const gemm_kernel *kernel) {
    return kernel->request_unit != NULL;
}

enum { SPLIT_PARTS = 3 };

static inline bool gemm_splits_floats(const gemm_kernel *kernel) {
    return kernel->input == TOSART_FP32 && kernel->staged == TOSART_BF16;
}

/* The bytes that an element takes in one plane. */
static inline int64_t gemm_staged_size(const gemm_kernel *kernel) {
    return (int64_t)tosart_type_size(kernel->staged) * (gemm_splits_floats(kernel) ? SPLIT_PARTS : 1);
}

static inline int gemm_input_planes(const gemm_kernel *kernel) {
    return kernel->input == TOSART_INT16 && kernel->staged == TOSART_INT8 ? 2 : 1;
}

/* A product takes one for each plane of the input with each plane of the weights. */
static inline int gemm_passes(const gemm_kernel *kernel) {
    return gemm_input_planes(kernel) * (kernel->weights == TOSART_INT16 ? 2 : 1);
}

static inline void gemm_enter(const gemm_kernel *kernel) {
    if (kernel->enter)
        kernel->enter();
}

static inline void gemm_leave(const gemm_kernel *kernel) {
    if (kernel->leave)
        kernel->leave();
}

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

typedef struct gemm_finishes {
    /* From int32 to int8, int16 or int32. */
    void (*rescale)(const gemm_tile *tile, const rescale_parameters *parameters, tosart_type type);
    /* The same without the scaling: only the zero point and the clamp. */
    void (*narrow)(const gemm_tile *tile, const rescale_parameters *parameters, tosart_type type);
    /* result = totals + (sums << shift), from int32 to whole vectors of int64. */
    void (*add_wide)(const gemm_tile *tile, const uint8_t *totals, int64_t totals_stride, int shift);
    /* The scaling of a RESCALE, from int64 to whole vectors of int32. Returns whether a value may not have fitted. */
    bool (*scale_wide)(const gemm_tile *tile, const gemm_wide_scales *scales);
} gemm_finishes;
