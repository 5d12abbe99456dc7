/* Expressions with reductions along the row, for kernels/rows.cl. Each reduction is a pass over the row that computes
 * again what it needs, so nothing is stored between passes. What is the same along the row fills all lanes. */
#include "backends/opencl/checks.h"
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

/* Reduces `term`, which is text that reads the value's argument, into all lanes of a new variable. */
static void print_reduction(kernel_source *s, const plan_expression *expression, const plan_value *value,
                            const char *name, const char *term) {
    const char *lane = lane_type(value->type), *vector = TEXT("%sv", lane);
    const char *identity = TEXT("(%s)(%s)", vector, identity_text(value->op, value->type, value->attrs->nan_mode));
    const char *combined = combined_text(s->memory, value->op, value->type, value->attrs->nan_mode, "other", name);
    const char *take_other = TEXT("%s = %s;", name, combined);
    text_buffer *out = &s->functions;
    text_add(out, "    %s %s = %s;\n", vector, name, identity);
    open_pass(s, expression, value->arguments[0]);
    text_add(out, "    %s other = is_fresh(vector) ? %s : %s;\n", vector, term, identity);
    text_add(out, "    %s\n    }\n", take_other);
    for (int lanes = s->tiles.of[KNOB_LANES]; lanes > 1; lanes /= 2) {
        text_add(out, "    { %s other = (%s)(%s.odd, %s.odd);", vector, vector, name, name);
        text_add(out, " %s = (%s)(%s.even, %s.even); %s }\n", name, vector, name, name, take_other);
    }
    for (int half = s->tiles.of[KNOB_GROUP_X] / 2; half; half /= 2)
        text_add(out, "    { %s other = bits_as(%s, exchange(shared, bits_as(int, %s), %d)); %s }\n", vector, lane,
                 name, half, take_other);
}

static void print_reduced_value(kernel_source *s, const plan_expression *expression, int index) {
    const plan_value *value = &expression->values.at[index];
    const char *name = TEXT("v%d", index), *argument = TEXT("v%d", value->arguments[0]);
    print_reduction(s, expression, value, name, argument);
    text_add(&s->functions, "    %s = %s;\n", name, rounded_text(s, value->type, name));
    if (value->check) {
        const char *highs = TEXT("highs%d", index);
        print_reduction(s, expression, value, highs, TEXT("%s >> 16", argument));
        print_sum_check(s, value, name, highs);
    }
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
            print_reduced_value(s, expression, i);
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
