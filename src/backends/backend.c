#include "backends/backend.h"

const char *backend_host_kernel(const plan_step *step) {
    if (step->kind == STEP_JUMP)
        return "jump";
    return step->kind == STEP_GUARD ? "guard" : step->call.node->custom ? "custom" : "reference";
}

tosart_step_info backend_describe_step(const plan_step *step, const char *kernel) {
    return (tosart_step_info){
        .operators = step->operators,
        .kernel = kernel,
        .output = step->tensor ? ir_describe(step->tensor) : (tosart_tensor_info){.name = "", .location = ""},
        .operations = step->operations,
    };
}
