#include "kernels/coverage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/target.h"
#include "base/arena.h"

/* Levels share kernels, and a better kernel can keep a level from choosing one, so a kernel is known by its address. */
typedef struct row {
    const char *level;
    const char *name; /* how its steps' kernels begin in a profile */
    uintptr_t address;
    bool is_reached;
} row;

static arena memory;
static LIST(row) rows;
static bool is_watching;

static void expect(const char *level, uintptr_t address, const char *name) {
    if (address)
        PUSH(&memory, rows, (row){level, name, address, false});
}

static void reach(uintptr_t address) {
    for (int i = 0; i < rows.count; i++)
        if (rows.at[i].address == address)
            rows.at[i].is_reached = true;
}

#define EXPECT(kernel, ...) expect(level, (uintptr_t)(kernel), arena_printf(&memory, __VA_ARGS__))

static void expect_products(const char *level, const kernel_table *table) {
    for (int i = 0; i < table->gemm_count; i++)
        EXPECT(table->gemms[i], "gemm_%s_%dx", table->gemms[i]->name, table->gemms[i]->mr);
    if (table->short_sums)
        EXPECT(table->short_sums, "gemm_%s_%dx", table->short_sums->name, table->short_sums->mr);
    for (int side = 2; side <= 4; side += 2) {
        EXPECT(table->winograd_floats.transforms, "winograd%d_f32", side);
        EXPECT(table->winograd_integers.transforms, "winograd%d_i8", side);
    }
}

static void expect_windows(const char *level, const kernel_table *table) {
    const depthwise_integers *integers = table->depthwise_integers;
    const depthwise_method *methods[] = {&integers->bytes, &integers->widened, &integers->words};
    for (int i = 0; i < 3; i++)
        if (methods[i]->stage)
            EXPECT(methods[i], "depthwise_%s", methods[i]->name);
    EXPECT(integers->walk, "depthwise_i8_3x3");
    EXPECT(table->windows->choose_depthwise, "depthwise_f32");
    const tosart_type types[] = {TOSART_INT8, TOSART_INT16, TOSART_FP32};
    const tosart_type sums[] = {TOSART_INT32, TOSART_INT48, TOSART_FP32};
    for (int i = 0; i < 3; i++) {
        const char *type = tosart_type_name(types[i]);
        EXPECT(table->windows->choose_pool(types[i], false, false), "max_pool_%s", type);
        EXPECT(table->windows->choose_pool(types[i], true, false), "average_pool_%s", type);
        EXPECT(table->windows->choose_bilinear(types[i], sums[i]), "resize_bilinear_%s", type);
    }
}

static void expect_movement(const char *level, const kernel_table *table) {
    _Static_assert(sizeof *table->copies == 7 * sizeof(copy_kernel *), "each copy has a line below");
    EXPECT(table->copies->strided, "copy_scalar");
    EXPECT(table->copies->rows, "copy");
    EXPECT(table->copies->fill, "fill");
    EXPECT(table->copies->transpose, "transpose");
    EXPECT(table->copies->weave, "weave");
    EXPECT(table->copies->unweave, "unweave");
    EXPECT(table->copies->pack, "pack");
    EXPECT(table->block_casts->to_blocks, "to_blocks");
    EXPECT(table->block_casts->from_blocks, "from_blocks");
    EXPECT(table->reductions->choose, "reduce_columns");
    EXPECT(table->reductions->search_columns, "search_columns");
    EXPECT(table->reductions->search_rows, "search_rows");
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
__typeof__(kernel_table_instruction) __real_kernel_table_instruction, __wrap_kernel_table_instruction;

/* Profiles do not name instructions, so one counts as reached when an expression is compiled with it. */
const instruction_variant *__wrap_kernel_table_instruction(const kernel_table *table, opcode code,
                                                           element_format format) {
    const instruction_variant *variant = __real_kernel_table_instruction(table, code, format);
    if (is_watching)
        reach((uintptr_t)variant);
    return variant;
}

static void expect_instructions(const char *level, const kernel_table *table) {
    for (int list = 0; list < table->instruction_list_count; list++)
        for (int i = 0; i < table->instructions[list]->count; i++) {
            const instruction_variant *listed = &table->instructions[list]->variants[i];
            EXPECT(__real_kernel_table_instruction(table, listed->code, listed->format), "opcode %d in format %d",
                   listed->code, listed->format);
        }
}
// NOLINTEND(bugprone-reserved-identifier)

void coverage_expect_level(const char *level) {
    cpu_target target;
    if (cpu_target_find(&target, NULL) != TOSART_OK)
        abort();
    expect_products(level, &target.kernels);
    expect_windows(level, &target.kernels);
    expect_movement(level, &target.kernels);
    expect_instructions(level, &target.kernels);
}

/* What may follow the name is a panel's width, or " in bands". */
static bool is_named(const char *kernel, const char *name) {
    size_t length = strlen(name);
    return !strncmp(kernel, name, length) && strchr(" 0123456789", kernel[length]);
}

void coverage_begin_program(void) {
    is_watching = true;
}

void coverage_end_program(const char *level, const tosart_program *program) {
    is_watching = false;
    for (size_t s = 0; s < tosart_program_describe(program).step_count; s++) {
        const char *kernel = tosart_program_step(program, s).kernel;
        for (int i = 0; i < rows.count; i++)
            if (!rows.at[i].is_reached && is_named(kernel, rows.at[i].name) && !strcmp(level, rows.at[i].level))
                reach(rows.at[i].address);
    }
}

int coverage_report(void) {
    int missed = 0;
    for (int i = 0; i < rows.count; i++)
        if (!rows.at[i].is_reached) {
            printf("FAILED: no case reached %s at %s\n", rows.at[i].name, rows.at[i].level);
            missed++;
        }
    return missed;
}
