/* The OpenCL back end has a text for every elementwise operator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "backends/opencl/operators.h"

#include <cmocka.h>

static bool has_text(tosart_op op, tosart_type type) {
    arena memory = {0};
    kernel_task task = {.step.kind = STEP_MAP};
    kernel_source source = source_begin(&memory, &task, &(tiling){{0}});
    plan_value value = {VALUE_APPLY, type, .op = op, .attrs = &(ir_attrs){0}};
    bool is_known = !strstr(applied_text(&source, &value, (argument_texts){"a", "b", "c", type}), "#error");
    arena_release(&memory);
    return is_known;
}

static void every_elementwise_operator_has_a_text_and_no_other(void **state) {
    (void)state;
    for (tosart_op op = 0; op < TOSART_OP_COUNT; op++)
        if ((has_text(op, TOSART_INT32) || has_text(op, TOSART_FP32)) != (ir_op(op)->family == FAMILY_ELEMENTWISE))
            fail_msg("%s", tosart_op_name(op));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_elementwise_operator_has_a_text_and_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
