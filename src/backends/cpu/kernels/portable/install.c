/* The row of everything that is written over the vector layer alone, at one width of vector. */
#include "backends/cpu/kernels/table.h"
#include "backends/cpu/kernels/vector.h"

extern const gemm_kernel FOR_ISA(gemm_floats);
extern const gemm_finishes FOR_ISA(gemm_finishes);
extern const winograd_transforms FOR_ISA(winograd_floats), FOR_ISA(winograd_integers);
extern const window_kernels FOR_ISA(window_kernels);
extern const block_cast_kernels FOR_ISA(block_cast_kernels);
extern const copy_kernels FOR_ISA(copy_kernels);
extern const reduction_kernels FOR_ISA(reduction_kernels);
extern const instruction_list FOR_ISA(chain_instructions), FOR_ISA(integer_instructions), FOR_ISA(float_instructions),
    FOR_ISA(check_instructions), FOR_ISA(data_instructions), FOR_ISA(row_instructions);

few_rows_kernel FOR_ISA(multiply_few_rows);
fft_kernel FOR_ISA(transform_lines);
kernel_installer FOR_ISA(install_portable), FOR_ISA(install_gemm_narrow);

/* What it leaves of narrower vectors' kernels, the row of dot/ for this width replaces. */
void FOR_ISA(install_portable)(kernel_table *table) {
    const gemm_kernel *floats = &FOR_ISA(gemm_floats);
    table->lanes = LANES;
    kernel_table_put_gemm(table, floats);
    FOR_ISA(install_gemm_narrow)(table);
    table->finishes = &FOR_ISA(gemm_finishes);
    table->winograd_floats = (winograd_kernels){&FOR_ISA(winograd_floats), floats, floats, floats};
    table->winograd_integers.transforms = &FOR_ISA(winograd_integers);
    table->multiply_few_rows = FOR_ISA(multiply_few_rows);
    table->windows = &FOR_ISA(window_kernels);
    table->transform_lines = FOR_ISA(transform_lines);
    table->block_casts = &FOR_ISA(block_cast_kernels);
    table->copies = &FOR_ISA(copy_kernels);
    table->reductions = &FOR_ISA(reduction_kernels);

    /* The instructions of one expression hand vectors to each other, so all have one width. */
    table->instruction_list_count = 0;
    kernel_table_put_instructions(table, &FOR_ISA(row_instructions));
    kernel_table_put_instructions(table, &FOR_ISA(data_instructions));
    kernel_table_put_instructions(table, &FOR_ISA(float_instructions));
    kernel_table_put_instructions(table, &FOR_ISA(integer_instructions));
    kernel_table_put_instructions(table, &FOR_ISA(check_instructions));
    kernel_table_put_instructions(table, &FOR_ISA(chain_instructions));
}
