/* Expressions with reductions along the row, for kernels/rows.cl. Each reduction is a pass over the row that computes
 * again what it needs, so nothing is stored between passes. What is the same along the row fills all lanes. */
#include "backends/opencl/expression.h"
#include "backends/opencl/family.h"
#include "base/numbers.h"

static tiling most(const kernel_task *task) {
    tiling most = grid_most(rows_of(task), columns_of(task));
    most.of[KNOB_DOWNWARDS] = 0;
    return most;
}

static tiling first(const kernel_task *task) {
    tiling tiles = {{[KNOB_LANES] = preferred_lanes(task->device, columns_of(task))}};
    if (!task->device->is_cpu)
        choose_gpu_group(&tiles, columns_of(task) / tiles.of[KNOB_LANES], rows_of(task) < 64 ? 128 : 32);
    return tiles;
}

static bool fits(const kernel_task *task, const tiling *tiles) {
    const int *of = tiles->of;
    return (uint64_t)of[KNOB_GROUP_X] * (uint64_t)(of[KNOB_GROUP_Y] * of[KNOB_LANES]) * 4 <= task->device->local_bytes;
}

static bool is_reduction(const plan_value *value) {
    return value->kind == VALUE_APPLY && ir_op(value->op)->family == FAMILY_REDUCTION;
}

/* Opens a loop over the work item's vectors, and computes value `last` in it. */
static void open_pass(kernel_source *s, const plan_expression *expression, int last) {
    bool *needed = NEW_ARRAY(s->memory, bool, last + 1);
    needed[last] = true;
    for (int i = last; i >= 0; i--) {
        const plan_value *value = &expression->values.at[i];
        needed[i] &= !value->per_row;
        for (int a = 0; needed[i] && a < value->argument_count; a++)
            needed[value->arguments[a]] = true;
    }
    text_add(&s->functions, "    for (int vector = local_x(); vector < VECTORS; vector += GROUP_X) {\n"
                            "    int column = column_of(vector);\n");
    for (int i = 0; i <= last; i++)
        if (needed[i])
            print_value(s, expression, i);
}

static void print_reduction(kernel_source *s, const plan_expression *expression, int index) {
    const plan_value *value = &expression->values.at[index];
    const char *type = lane_type(value->type), *name = arena_printf(s->memory, "v%d", index);
    const char *identity = identity_text(value->op, value->type, value->attrs->nan_mode);
    const char *combine = combined_text(s->memory, value->op, value->type, value->attrs->nan_mode, "other", name);
    text_buffer *out = &s->functions;
    text_add(out, "    %sv %s = (%sv)(%s);\n", type, name, type, identity);
    open_pass(s, expression, value->arguments[0]);
    text_add(out, "    %sv other = is_fresh(vector) ? v%d : (%sv)(%s);\n    %s = %s;\n    }\n", type,
             value->arguments[0], type, identity, name, combine);
    for (int lanes = s->tiles.of[KNOB_LANES]; lanes > 1; lanes /= 2)
        text_add(out, "    { %sv other = (%sv)(%s.odd, %s.odd); %s = (%sv)(%s.even, %s.even); %s = %s; }\n", type, type,
                 name, name, name, type, name, name, name, combine);
    for (int half = s->tiles.of[KNOB_GROUP_X] / 2; half; half /= 2)
        text_add(out, "    { %sv other = bits_as(%s, exchange(shared, bits_as(int, %s), %d)); %s = %s; }\n", type, type,
                 name, half, name, combine);
    text_add(out, "    %s = %s;\n", name, rounded_text(s, value->type, name));
}

static void write(kernel_source *s) {
    const plan_expression *expression = s->task->step.expression;
    int last = expression->values.count - 1;
    source_groups(s, rows_of(s->task), columns_of(s->task), 1);
    source_number(s, "ROWS", rows_of(s->task));
    text_add(&s->macros, "#define LANE_NUMBERS (intv)(0");
    for (int lane = 1; lane < s->tiles.of[KNOB_LANES]; lane++)
        text_add(&s->macros, ", %d", lane);
    text_add(&s->macros, ")\n");
    s->before = rows_cl;
    print_operands(s, expression);
    text_add(&s->functions, "HELPER void compute(PARAMETERS, int row, bool stores, __local intv *shared) {\n"
                            "    const int column = 0;\n");
    for (int i = 0; i <= last; i++)
        if (is_reduction(&expression->values.at[i]))
            print_reduction(s, expression, i);
        else if (expression->values.at[i].per_row)
            print_value(s, expression, i);
    text_add(&s->functions, "    if (!stores)\n        return;\n");
    if (expression->values.at[last].per_row)
        text_add(&s->functions, "    if (local_x() == 0) {\n");
    else
        open_pass(s, expression, last);
    print_store(s, expression);
    text_add(&s->functions, "    }\n}\n");
}

const kernel_family rows_family = {"rows", most, first, fits, write};
