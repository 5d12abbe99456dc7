#include "backends/cpu/kernels/table.h"

#include "base/numbers.h"

/* Sets of vendors. */
enum { ON_AMD = 1 << VENDOR_AMD, ON_INTEL = 1 << VENDOR_INTEL, EVERYWHERE = ON_AMD | ON_INTEL | 1 << VENDOR_OTHER };

#define ROW(installer, needs, vendors) kernel_installer installer;
#include "backends/cpu/kernels/rows.inc"
#undef ROW

static const struct {
    kernel_installer *install;
    uint32_t needs, vendors;
} rows[] = {
#define ROW(installer, needs, vendors) {installer, needs, vendors},
#include "backends/cpu/kernels/rows.inc"
#undef ROW
};

uint32_t kernel_table_fill(kernel_table *table, uint32_t features, bool only_if_faster) {
    uint32_t vendor = 1U << os_this_processor()->vendor, used = 0;
    *table = (kernel_table){0};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].needs & ~features)
            continue;
        if (only_if_faster && !(rows[i].vendors & vendor))
            continue;
        rows[i].install(table);
        used |= rows[i].needs;
    }
    return used;
}

/* The count, if no kernel has those types. */
static int gemm_place(const kernel_table *table, tosart_type input, tosart_type weights, bool on_unit) {
    for (int i = 0; i < table->gemm_count; i++)
        if (table->gemms[i]->input == input && table->gemms[i]->weights == weights &&
            gemm_is_on_unit(table->gemms[i]) == on_unit)
            return i;
    return table->gemm_count;
}

const gemm_kernel *kernel_table_gemm(const kernel_table *table, tosart_type input, tosart_type weights) {
    int place = gemm_place(table, input, weights, false);
    return place < table->gemm_count ? table->gemms[place] : NULL;
}

const gemm_kernel *kernel_table_unit_gemm(const kernel_table *table, tosart_type input, tosart_type weights) {
    int place = gemm_place(table, input, weights, true);
    return place < table->gemm_count ? table->gemms[place] : NULL;
}

void kernel_table_put_gemm(kernel_table *table, const gemm_kernel *kernel) {
    int place = gemm_place(table, kernel->input, kernel->weights, gemm_is_on_unit(kernel));
    table->gemms[place] = kernel;
    if (place == table->gemm_count)
        table->gemm_count++;
}

const instruction_variant *kernel_table_instruction(const kernel_table *table, opcode code, element_format format) {
    for (int index = table->instruction_list_count - 1; index >= 0; index--) {
        const instruction_list *list = table->instructions[index];
        for (int i = 0; i < list->count; i++)
            if (list->variants[i].code == code && list->variants[i].format == format)
                return &list->variants[i];
    }
    return NULL;
}

void kernel_table_put_instructions(kernel_table *table, const instruction_list *list) {
    table->instructions[table->instruction_list_count++] = list;
}
