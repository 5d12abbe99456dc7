#include "backends/opencl/expression.h"

#include <math.h>

#include "backends/opencl/checks.h"
#include "backends/opencl/family.h"

void print_operands(kernel_source *s, const plan_expression *expression) {
    int columns = expression->output.rank - 1;
    for (int i = 0; i < expression->values.count; i++)
        if (expression->values.at[i].kind == VALUE_LOAD)
            source_view(s, TEXT("in%d", i), expression->values.at[i].view, columns, false);
    source_view(s, "output", &expression->output, columns, true);
}

void print_value(kernel_source *s, const plan_expression *expression, int index) {
    const plan_value *value = &expression->values.at[index];
    const char *text = "source", *type = lane_type(value->type);
    if (value->kind == VALUE_LOAD) {
        const char *name = TEXT("in%d", index);
        text = decoded_text(s, value->type, TEXT("load_%s(%s)", name, address_text(s, name, value->view)));
    } else if (value->kind == VALUE_SCALAR) {
        text = type_is_float(value->type) ? source_float(s, (float)value->scalar.f)
                                          : source_int(s, (int32_t)value->scalar.i);
    } else if (value->kind == VALUE_APPLY) {
        text = applied_text(s, value, arguments_of(s, expression, value));
    }
    text_add(&s->functions, "    %sv v%d = %s;\n", type, index, text);
    if (value->check)
        print_check(s, expression, index);
}

static void print_store_of(kernel_source *s, const plan_view *output, const char *lanes) {
    const char *stored = encoded_text(s, output->type, lanes);
    text_add(&s->functions, "    store_output(%s, %s, column);\n", address_text(s, "output", output), stored);
}

void print_store(kernel_source *s, const plan_expression *expression) {
    print_store_of(s, &expression->output, TEXT("v%d", expression->values.count - 1));
}

void print_body(kernel_source *s, const plan_expression *expression) {
    for (int i = 0; i < expression->values.count; i++)
        print_value(s, expression, i);
    print_store(s, expression);
}

/* Returns the text of the result, after any statements that it needs. */
static const char *print_rescaled_sum(kernel_source *s, const plan_finish *finish, text_buffer *statements) {
    int64_t columns = columns_of(s->task);
    source_columns(s, "multipliers", TOSART_INT32, finish->multiplier, columns);
    source_columns(s, "shifts", TOSART_INT8, finish->shift, columns);
    text_add(statements, "    intv multiplier = load_multipliers(multipliers + column);\n");
    text_add(statements, "    intv shift = to(int, load_shifts(shifts + column));\n");
    text_add(statements, "    longv scaled = scale_wide(to(long, sum), multiplier, shift, %d);\n",
             finish->double_round);
    if (finish->check) {
        argument_texts operands = {"sum", "multiplier", .c = "shift"};
        text_add(statements, "%s", test_text(s, finish->check, "exceeds_int32(scaled)", operands));
    }
    const char *zero = source_int(s, finish->zero_point), *low = source_int(s, finish->min);
    return TEXT("within(to(int, scaled) + %s, %s, %s)", zero, low, source_int(s, finish->max));
}

/* Declares the operands, and returns statements that leave the contraction's result in `source`. */
static const char *contraction_ending(kernel_source *s, const plan_contraction *c) {
    const plan_finish *finish = &c->finish;
    text_buffer text = {.memory = s->memory};
    if (c->bias.rank) {
        source_view(s, "bias", &c->bias, 0, false);
        text_add(&text, "    sum += load_bias(%s);\n", address_text(s, "bias", &c->bias));
    }
    const char *result = "sum";
    if (finish->multiplier)
        result = print_rescaled_sum(s, finish, &text);
    else if (finish->type == TOSART_FP32 && (finish->low > -INFINITY || finish->high < INFINITY))
        result = float_clamp_text(s, "sum", finish->low, finish->high, TOSART_NAN_PROPAGATE);
    text_add(&text, "    %sv source = %s;\n", lane_type(finish->type), result);
    return text.text;
}

static void print_finish_with(kernel_source *s, tosart_type sum_type, const char *correction, const char *ending) {
    const plan_step *step = &s->task->step;
    if (step->expression)
        print_operands(s, step->expression);
    else
        source_view(s, "output", &step->output, step->output.rank - 1, true);
    text_add(&s->functions, "HELPER void finish(PARAMETERS, %sv sum, int row, int column) {\n", lane_type(sum_type));
    if (correction)
        text_add(&s->functions, "    sum += %s;\n", correction);
    text_add(&s->functions, "%s", ending);
    if (step->expression)
        print_body(s, step->expression);
    else
        print_store_of(s, &step->output, "source");
    text_add(&s->functions, "}\n");
}

void print_finish(kernel_source *s, tosart_type sum_type, const char *correction) {
    const plan_step *step = &s->task->step;
    tosart_type type = step->output.type;
    bool contracts = step->kind == STEP_CONVOLUTION || step->kind == STEP_DEPTHWISE || step->kind == STEP_MATMUL;
    const char *ending = contracts ? contraction_ending(s, &step->contraction)
                                   : TEXT("    %sv source = %s;\n", lane_type(type), rounded_text(s, type, "sum"));
    print_finish_with(s, sum_type, correction, ending);
}

void print_wide_rescale(kernel_source *s, const plan_finish *finish) {
    print_finish_with(s, TOSART_INT48, NULL, contraction_ending(s, &(plan_contraction){.finish = *finish}));
}
