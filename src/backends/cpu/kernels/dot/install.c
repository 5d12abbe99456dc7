/* The row of the kernels that need a level's integer dot products. */
#include "backends/cpu/kernels/table.h"

extern const gemm_kernel FOR_ISA(gemm_bytes), FOR_ISA(gemm_nibbles), FOR_ISA(gemm_words_by_bytes), FOR_ISA(gemm_words);
extern const gemm_kernel FOR_ISA(gemm_short_sums);
extern const depthwise_integers FOR_ISA(depthwise_integers);

kernel_installer FOR_ISA(install_dot);

void FOR_ISA(install_dot)(kernel_table *table) {
    kernel_table_put_gemm(table, &FOR_ISA(gemm_bytes));
    kernel_table_put_gemm(table, &FOR_ISA(gemm_nibbles));
    kernel_table_put_gemm(table, &FOR_ISA(gemm_words_by_bytes));
    kernel_table_put_gemm(table, &FOR_ISA(gemm_words));
#if defined(KERNEL_AVX2) || defined(KERNEL_AVX512BW)
    table->short_sums = &FOR_ISA(gemm_short_sums);
#else
    table->short_sums = NULL;
#endif
    table->winograd_integers.terms = &FOR_ISA(gemm_words);
    table->winograd_integers.taps = &FOR_ISA(gemm_words_by_bytes);
    table->winograd_integers.finish = &FOR_ISA(gemm_bytes);
    table->depthwise_integers = &FOR_ISA(depthwise_integers);
}
