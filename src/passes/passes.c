#include "passes/passes.h"

#include "base/numbers.h"

typedef struct pass_call {
    void (*pass)(const pass_context *);
    pass_context context;
} pass_call;

static tosart_status call_pass(void *argument, tosart_error *error) {
    (void)error;
    pass_call *call = argument;
    call->pass(&call->context);
    return TOSART_OK;
}

tosart_status optimize(ir_graph *graph, const device_abilities *device, tosart_error *error) {
    /* Passes that count a tensor's uses come after a removal. Tables are built twice: the first round can leave a
     * tensor with one use, which the second then looks through. */
    static void (*const order[])(const pass_context *) = {
        lower_block_scaled, keep_weights_narrow, fold_constants,    lower_variants,    share_factors,
        scatter_in_layout,  shuffle_in_layout,   widen_floats,      simplify,          remove_dead_nodes,
        choose_layouts,     fold_constants,      simplify,          remove_dead_nodes, join_groups,
        remove_dead_nodes,  join_pixels,         remove_dead_nodes, build_tables,      remove_dead_nodes,
        build_tables,       remove_dead_nodes,   simplify,          extend_concats,    narrow_sums,
        stack_planes,       prove_requirements,  remove_dead_nodes,
    };
    for (int i = 0; i < COUNT_OF(order); i++) {
        arena scratch = {.limit = graph->memory.limit};
        tosart_status status = arena_guard(call_pass, &(pass_call){order[i], {graph, &scratch, device}}, error);
        arena_release(&scratch);
        TRY(status);
    }
    return TOSART_OK;
}
