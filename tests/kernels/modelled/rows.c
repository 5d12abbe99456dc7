#include "kernels/modelled/rows.h"

#include <stdio.h>
#include <stdlib.h>

#include "backends/cpu/kernels/table.h"

#define ROW(installer) kernel_installer installer;
#include "modelled_rows.inc"
#undef ROW

static bool is_modelled;

void use_level(const char *name) {
    is_modelled = !strcmp(name, "modelled");
    setenv("TOSART_ISA", is_modelled ? "generic" : name, 1);
}

/* This level's int8 kernel also insists on being entered and left, as one that owns a unit of the processor would. */
static const gemm_kernel *plain_bytes;
static _Thread_local bool is_entered;

static void require(bool condition, const char *otherwise) {
    if (!condition) {
        printf("FAILED: a matrix kernel %s\n", otherwise);
        abort();
    }
}

static void enter(void) {
    require(!is_entered, "was entered twice");
    is_entered = true;
}

static void leave(void) {
    require(is_entered, "was left twice");
    is_entered = false;
}

static void multiply(const gemm_task *task) {
    require(is_entered, "ran without being entered");
    plain_bytes->multiply(task);
}

static void install_insisting_bytes(kernel_table *table) {
    static gemm_kernel insisting;
    plain_bytes = kernel_table_gemm(table, TOSART_INT8, TOSART_INT8);
    insisting = *plain_bytes;
    insisting.enter = enter;
    insisting.leave = leave;
    insisting.multiply = multiply;
    kernel_table_put_gemm(table, &insisting);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
__typeof__(kernel_table_fill) __real_kernel_table_fill, __wrap_kernel_table_fill;

uint32_t __wrap_kernel_table_fill(kernel_table *table, uint32_t features, bool only_if_faster) {
    uint32_t used = __real_kernel_table_fill(table, features, only_if_faster);
    if (!is_modelled)
        return used;
    install_insisting_bytes(table);
#define ROW(installer) installer(table);
#include "modelled_rows.inc"
    return used;
}
// NOLINTEND(bugprone-reserved-identifier)
