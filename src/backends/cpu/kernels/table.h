/* The kernels of one target. Plain C fills every entry, and each instruction set then replaces those that it improves.
 */
#pragma once

#include "backends/cpu/kernels/block_casts.h"
#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/few_rows.h"
#include "backends/cpu/kernels/fft.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/instructions.h"
#include "backends/cpu/kernels/reduction.h"
#include "backends/cpu/kernels/window.h"
#include "backends/cpu/kernels/winograd.h"
#include "os/processor.h"

enum { MAX_GEMM_KERNELS = 24, MAX_INSTRUCTION_LISTS = 12 };

typedef struct kernel_table {
    int lanes; /* of 32 bits, in a vector */

    const gemm_kernel *gemms[MAX_GEMM_KERNELS]; /* for each pair of types: one on vectors, perhaps one on a unit */
    int gemm_count;
    const gemm_kernel *short_sums; /* for int8, where no instruction sums bytes into 32 bits; else NULL */
    const gemm_finishes *finishes;
    few_rows_kernel *multiply_few_rows;
    winograd_kernels winograd_floats, winograd_integers;

    const window_kernels *windows;
    const depthwise_integers *depthwise_integers;
    fft_kernel *transform_lines;
    const copy_kernels *copies;
    const block_cast_kernels *block_casts;
    const reduction_kernels *reductions;

    const instruction_list *instructions[MAX_INSTRUCTION_LISTS]; /* a later list overrides an earlier one */
    int instruction_list_count;
} kernel_table;

/* Applies, in order, each row of rows.inc that needs no more than `features`, and returns the features that they use.
 * `only_if_faster` leaves out rows that are faster only on the processors of another vendor. */
uint32_t kernel_table_fill(kernel_table *table, uint32_t features, bool only_if_faster);

/* NULL where the table has none. */
const gemm_kernel *kernel_table_gemm(const kernel_table *table, tosart_type input, tosart_type weights);
const gemm_kernel *kernel_table_unit_gemm(const kernel_table *table, tosart_type input, tosart_type weights);
const instruction_variant *kernel_table_instruction(const kernel_table *table, opcode code, element_format format);

/* A row of rows.inc is a function that puts its kernels in the table. */
typedef void kernel_installer(kernel_table *table);
/* Each replaces whatever did the same job. */
void kernel_table_put_gemm(kernel_table *table, const gemm_kernel *kernel);
void kernel_table_put_instructions(kernel_table *table, const instruction_list *list);
