/* What becomes of a matrix product's sums: the step's finish, then its output or its epilogue. */
#pragma once

#include "backends/cpu/expression/expression.h"
#include "backends/cpu/gemm/tail.h"

typedef struct gemm_output {
    const plan_finish *finish;
    const gemm_finishes *finishes;
    copy_kernel *copy_rows;
    gemm_tail_plan tail;
    rescale_parameters rescale;
    gemm_wide_scales wide_scales;
    bool is_wide;                   /* whether the sums have 64 bits */
    bool in_registers;              /* whether the kernel can do the whole finish */
    int64_t size;                   /* of a result */
    const cpu_expression *epilogue; /* or NULL, and then results go to `view` */
    plan_view view;                 /* has the shape of the step's output; dense if there is an epilogue */
    cpu_address address;
} gemm_output;

void gemm_output_create(cpu_builder *builder, gemm_output *output, const plan_step *step, const gemm_kernel *kernel);
/* Runs a task whose slices are the last of their dot products, and whose `columns` may be any number. Sums that the
 * kernel cannot finish, and results that it cannot store, pass through `spare`, which has a row of whole vectors for
 * each of the task's. It may hold the task's bias, since no row of results lies beyond its own row of that. */
void gemm_output_finish(const gemm_output *output, const gemm_kernel *kernel, gemm_task *task, const gemm_tail *tail,
                        uint8_t *spare);

/* For int48 sums in `columns` columns. It has only a finish, and no place for the results. */
gemm_output gemm_wide_output(cpu_builder *builder, const plan_finish *finish, int64_t columns);
/* From int48 sums, making the finish's check. `spare` is as above, for the widest vectors. */
void gemm_output_finish_int48(const gemm_output *output, const cpu_thread *thread, const gemm_tile *tile,
                              uint8_t *spare);
