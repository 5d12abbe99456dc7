#include "kernels/modelled/rows.h"

#include <stdlib.h>
#include <string.h>

#include "backends/cpu/kernels/table.h"

#define ROW(installer) kernel_installer installer;
#include "modelled_rows.inc"
#undef ROW
kernel_installer install_unit_modelled;

static bool is_modelled, has_amx;

void use_level(const char *name) {
    has_amx = !strcmp(name, "modelled-amx");
    is_modelled = has_amx || !strcmp(name, "modelled");
    setenv("TOSART_ISA", is_modelled ? "generic" : name, 1);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
__typeof__(kernel_table_fill) __real_kernel_table_fill, __wrap_kernel_table_fill;

uint32_t __wrap_kernel_table_fill(kernel_table *table, uint32_t features, bool only_if_faster) {
    uint32_t used = __real_kernel_table_fill(table, features, only_if_faster);
    if (!is_modelled)
        return used;
#define ROW(installer) installer(table);
#include "modelled_rows.inc"
    if (has_amx)
        install_unit_modelled(table);
    return used;
}
// NOLINTEND(bugprone-reserved-identifier)
