/* TABLE on int8 with AVX-512 VBMI, which looks up among 128 bytes at once. */
#include "backends/cpu/kernels/byte_sweep.h"
#include "backends/cpu/kernels/table.h"
#include "base/numbers.h"

ALWAYS_INLINE vi8 look_up(const void *state, const uint8_t *a, const uint8_t *b) {
    (void)b;
    const __m512i *table = state, bytes = (__m512i)vec_load_bytes(a);
    __m512i of_negative = _mm512_permutex2var_epi8(table[0], bytes, table[1]);
    __m512i of_others = _mm512_permutex2var_epi8(table[2], bytes, table[3]);
    return (vi8)_mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), of_others, of_negative);
}

static void table_8(const instruction *self, block_operand *operands, int64_t rows, int64_t columns) {
    const __m512i *entries = self->parameters.table, table[] = {entries[0], entries[1], entries[2], entries[3]};
    sweep_bytes(look_up, table, false, self, operands, rows, columns);
}

kernel_installer FOR_ISA(install_table);

void FOR_ISA(install_table)(kernel_table *table) {
    static const instruction_variant variants[] = {{DO_TABLE_8, FORMAT_I8, 1, .kernel = table_8}};
    static const instruction_list list = {variants, COUNT_OF(variants), LANES};
    kernel_table_put_instructions(table, &list);
}
