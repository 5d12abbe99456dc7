/* The OpenCL back end has a text for every elementwise operator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "backends/opencl/operators.h"

#include <cmocka.h>

typedef struct printing {
    arena memory;
    plan_value value;
} printing;

static tosart_status print(void *argument, tosart_error *error) {
    (void)error;
    printing *job = argument;
    kernel_source source = source_begin(&job->memory, NULL, &(tiling){{0}});
    applied_text(&source, &job->value, (argument_texts){"a", "b", "c", job->value.type});
    return TOSART_OK;
}

static bool has_text(tosart_op op, tosart_type type) {
    printing job = {.value = {VALUE_APPLY, type, .op = op, .attrs = &(ir_attrs){0}}};
    tosart_status status = arena_guard(print, &job, NULL);
    arena_release(&job.memory);
    return status == TOSART_OK;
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
