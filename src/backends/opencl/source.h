/* Writing a kernel's source. Shapes and strides become constants in it. Scalars and the offsets of views come in a
 * buffer, so that steps that differ only in those share a program. No name from a model ever enters it. */
#pragma once

#include "backends/opencl/device.h"
#include "backends/opencl/tiling.h"
#include "base/text.h"
#include "plan/plan.h"

/* A step for a device. */
typedef struct kernel_task {
    const opencl_device *device;
    const plan *plan;
    plan_step step;
} kernel_task;

typedef enum operand_kind {
    OPERAND_OWN,   /* data that only this kernel reads */
    OPERAND_VIEW,  /* a place in one of the plan's buffers */
    OPERAND_FAULT, /* the context's plan_fault, followed by the marks of a SCATTER */
} operand_kind;

/* A pointer that the kernel takes. */
typedef struct kernel_operand {
    const char *name;
    tosart_type type;
    operand_kind kind;
    bool written;
    /* Of a view. */
    int buffer;
    int32_t offset;
    int32_t index_limit; /* if not 0, the elements are indices below this */
    /* Of its own data. */
    const void *data;
    size_t bytes;
    /* Stands in for `data` where that is too costly to make for each text. */
    void (*fill)(const kernel_task *task, const tiling *tiles, void *zeroed);
} kernel_operand;

typedef struct kernel_source {
    arena *memory;
    const kernel_task *task;
    tiling tiles;
    text_buffer macros, functions;
    const char *before, *after; /* texts from kernels/ to go round the functions */
    bool has_open_sizes;        /* see source_size */
    bool uses_elementwise, uses_elementary, has_checks;
    size_t mark_bytes; /* after the fault, which must be zero when the kernel starts */
    LIST(kernel_operand) operands;
    LIST(int32_t) scalars;
    size_t global[2], local[2];

    uint64_t sizes_hash; /* of the open sizes */

    /* Set by source_finish. */
    const char *text;
    uint64_t hash;
    uint64_t printed_hash; /* leaves out the texts from kernels/ */
} kernel_source;

/* The files in kernels/. */
extern const char prelude_cl[], elementwise_cl[], elementary_cl[], checks_cl[], contraction_cl[], window_cl[],
    grid_cl[], reduce_cl[], resize_cl[], indexed_cl[], rows_cl[];

/* Prints into the memory of the kernel_source `s`. */
#define TEXT(...) arena_printf(s->memory, __VA_ARGS__)

kernel_source source_begin(arena *memory, const kernel_task *task, const tiling *tiles);
void source_finish(kernel_source *s);

void source_number(kernel_source *s, const char *name, int64_t value);
/* `name` may have a list of parameters. */
void source_macro(kernel_source *s, const char *name, const char *text);
/* Sets the work sizes, for `row_tiles` work items down and enough of them across. */
void source_grid(kernel_source *s, int64_t row_tiles, int64_t columns);
/* The same with a given number of groups across. */
void source_groups(kernel_source *s, int64_t row_tiles, int64_t columns, int64_t column_groups);
/* The columns that one group covers. */
int64_t group_columns(const tiling *tiles);

/* An OpenCL type that holds the type's bits. */
const char *storage_type(tosart_type type);
/* The one that computes with it: int, long or float. */
const char *lane_type(tosart_type type);

/* Each returns the text that reads the value. */
const char *source_int(kernel_source *s, int32_t value);
const char *source_float(kernel_source *s, float value);
/* A count or a stride. With `has_open_sizes` it is a scalar too, so that steps of other shapes share the program. */
const char *source_size(kernel_source *s, int64_t value);

/* The text for a check's number. The kernel then has the operand `fault`, and what kernels/checks.cl offers. */
const char *source_check(kernel_source *s, int check);

void source_operand(kernel_source *s, kernel_operand operand);
kernel_operand view_operand(const char *name, const plan_view *view, bool written);
/* Adds the operand, and load_NAME(pointer), whose lanes are `stride` apart. With `aligned`, every pointer will be a
 * multiple of the vector's size. */
void source_loaded(kernel_source *s, kernel_operand operand, int64_t stride, bool aligned);
/* The same for a view whose columns lie along `axis`; if it is written, store_NAME(pointer, vector, column). */
void source_view(kernel_source *s, const char *name, const plan_view *view, int axis, bool written);
/* The same for an array with an element for each column. */
void source_columns(kernel_source *s, const char *name, tosart_type type, const void *data, int64_t count);

/* Text for the offset of the `index`th position, in row-major order, of the axes from `first` up to `end`. */
const char *offset_text(kernel_source *s, const plan_view *view, int first, int end, const char *index);
/* Text for the pointer NAME at the variables `row` and `column`; the columns are the last axis. */
const char *address_text(kernel_source *s, const char *name, const plan_view *view);
