/* Operators that run subgraphs. Whatever is known while lowering passes into them as it is, so that weights and shapes
 * stay constants there. */
#include "formats/tflite/data/families.h"
#include "formats/tflite/translation.h"

enum { FIRST_SUBGRAPH, SECOND_SUBGRAPH };

static tfl_tensors inputs_from(const lowering *l, int first) {
    int count = l->inputs.count - first;
    return (tfl_tensors){l->inputs.at + first, count, count};
}

static void expect_a_result_for_each_output(const lowering *l, tfl_tensors results) {
    TFL_EXPECT(l, results.count == l->outputs.count, "it has %d outputs, and its subgraph %d", l->outputs.count,
               results.count);
}

static void pass_on(lowering *l, int index, const tfl_tensor *result) {
    if (result->value)
        tfl_set_output(l, index, result->value);
    else
        tfl_instance_of(tfl_output(l, index))->resource = tfl_instance_of(result)->resource;
}

static void pass_all_on(lowering *l, tfl_tensors results) {
    expect_a_result_for_each_output(l, results);
    for (int i = 0; i < results.count; i++)
        pass_on(l, i, results.at[i]);
}

static ir_tensor *as_condition(lowering *l, const tfl_tensor *tensor) {
    TFL_EXPECT(l, tensor->value && tensor->type == TOSART_BOOL && ir_count(tensor->value) == 1,
               "its condition '%s' must be one bool", tensor->name);
    return tensor->value;
}

/* The branches use the operator's inputs as the outer tensors that they are. */
static void lower_if(lowering *l) {
    translation *t = l->translation;
    ir_tensor *condition = as_condition(l, tfl_input(l, 0));
    if (tfl_evaluate(l, condition)) {
        int chosen = ir_int_at(condition, 0) ? FIRST_SUBGRAPH : SECOND_SUBGRAPH;
        pass_all_on(l, tfl_inline_subgraph(l, tfl_int_option(l, chosen, 0), inputs_from(l, 1)));
        return;
    }
    ir_node *node = ir_add_node(l->graph, NULL, TOSART_OP_COND_IF, 1, &condition, NULL);
    ir_block *around = t->place.block;
    for (int branch = FIRST_SUBGRAPH; branch <= SECOND_SUBGRAPH; branch++) {
        ir_block *block = node->attrs.blocks[branch] = tfl_open_block(l, 0, NULL);
        tfl_tensors results = tfl_inline_subgraph(l, tfl_int_option(l, branch, 0), inputs_from(l, 1));
        expect_a_result_for_each_output(l, results);
        for (int i = 0; i < results.count; i++) {
            if (!results.at[i]->value || !ir_count(results.at[i]->value))
                tfl_unsupported(l, "its result '%s' is a resource, or is empty", results.at[i]->name);
            PUSH(&l->graph->memory, block->outputs, results.at[i]->value);
        }
    }
    t->place.block = around;
    PUSH(&l->graph->memory, around->nodes, node);
    for (int i = 0; i < l->outputs.count; i++) {
        const ir_tensor *a = node->attrs.blocks[0]->outputs.at[i], *b = node->attrs.blocks[1]->outputs.at[i];
        if (a->type != b->type || !ir_same_shape(a, b))
            tfl_unsupported(l, "one branch gives %s and the other %s", ir_spell(a).text, ir_spell(b).text);
        ir_add_output(l->graph, node, tfl_add_tensor(l, a->type, a->rank, a->dims));
        tfl_set_output(l, i, node->outputs.at[i]);
    }
}

static ir_tensor *lower_loop_condition(lowering *l, tfl_tensors state) {
    tfl_tensors results = tfl_inline_subgraph(l, tfl_int_option(l, FIRST_SUBGRAPH, 0), state);
    TFL_EXPECT(l, results.count == 1, "its condition has %d outputs", results.count);
    return as_condition(l, results.at[0]);
}

static tfl_tensors lower_loop_body(lowering *l, tfl_tensors state) {
    tfl_tensors results = tfl_inline_subgraph(l, tfl_int_option(l, SECOND_SUBGRAPH, 0), state);
    expect_a_result_for_each_output(l, results);
    return results;
}

/* Whether a turn can change this operand. */
static bool is_carried(const lowering *l, int index) {
    const tfl_subgraph *body = &l->translation->file->subgraphs[tfl_int_option(l, SECOND_SUBGRAPH, 0)];
    return l->inputs.at[index]->value && (index >= body->inputs.count || index >= body->outputs.count ||
                                          body->inputs.at[index] != body->outputs.at[index]);
}

/* The operator's inputs, with `values` in place of those that are carried. */
static tfl_tensors state_with(lowering *l, ir_tensors values) {
    tfl_tensors state = {0};
    for (int i = 0, next = 0; i < l->inputs.count; i++) {
        tfl_instance *copy = arena_copy(l->scratch, tfl_instance_of(l->inputs.at[i]), sizeof *copy);
        if (is_carried(l, i))
            copy->tensor.value = values.at[next++];
        PUSH(l->scratch, state, &copy->tensor);
    }
    return state;
}

static void add_next_value(lowering *l, ir_node *loop, const tfl_tensor *next) {
    const ir_tensor *initial = loop->inputs.at[loop->outputs.count];
    if (!next->value || next->type != initial->type || !ir_same_shape(next->value, initial) || !ir_count(initial))
        tfl_unsupported(l, "its tensor '%s' is empty, or changes shape from turn to turn", next->name);
    PUSH(&l->graph->memory, loop->attrs.blocks[1]->outputs, next->value);
    ir_add_output(l->graph, loop, tfl_add_tensor(l, initial->type, initial->rank, initial->dims));
}

static tosart_status lower_as_loop(void *argument, tosart_error *error) {
    (void)error;
    lowering *l = argument;
    ir_block *around = l->translation->place.block;
    ir_node *loop = ir_add_node(l->graph, NULL, TOSART_OP_WHILE_LOOP, 0, NULL, NULL);
    for (int i = 0; i < l->inputs.count; i++)
        if (is_carried(l, i))
            PUSH(&l->graph->memory, loop->inputs, l->inputs.at[i]->value);
    ir_block *test = loop->attrs.blocks[0] = tfl_open_block(l, loop->inputs.count, loop->inputs.at);
    ir_tensor *goes_on = lower_loop_condition(l, state_with(l, test->inputs));
    PUSH(&l->graph->memory, test->outputs, goes_on);
    ir_block *body = loop->attrs.blocks[1] = tfl_open_block(l, loop->inputs.count, loop->inputs.at);
    tfl_tensors next = lower_loop_body(l, state_with(l, body->inputs));
    for (int i = 0; i < next.count; i++)
        if (is_carried(l, i))
            add_next_value(l, loop, next.at[i]);
    l->translation->place.block = around;
    PUSH(&l->graph->memory, around->nodes, loop);
    pass_all_on(l, state_with(l, loop->outputs));
    return TOSART_OK;
}

/* A loop whose shapes change from turn to turn is unrolled, if the number of its turns is known. */
static void lower_while(lowering *l) {
    translation *t = l->translation;
    TFL_EXPECT(l, l->inputs.count == l->outputs.count, "it has %d inputs and %d outputs", l->inputs.count,
               l->outputs.count);
    for (int i = 0; i < l->inputs.count; i++)
        TFL_EXPECT(l, l->inputs.at[i], "it lacks input %d", i);
    tfl_place place = t->place;
    tosart_error obstacle;
    tosart_status status = arena_guard(lower_as_loop, l, &obstacle);
    if (status == TOSART_OK)
        return;
    t->place = place;
    for (tfl_tensors state = l->inputs; status == TOSART_UNSUPPORTED; state = lower_loop_body(l, state)) {
        ir_tensor *goes_on = lower_loop_condition(l, state);
        if (!tfl_evaluate(l, goes_on))
            break;
        if (!ir_int_at(goes_on, 0)) {
            pass_all_on(l, state);
            return;
        }
    }
    arena_pass_on(&obstacle);
}

/* Its subgraph says what it computes, in other operators. */
static void lower_composite(lowering *l) {
    pass_all_on(l, tfl_inline_subgraph(l, tfl_int_option(l, SECOND_SUBGRAPH, 0), l->inputs));
}

enum { BOTH_SUBGRAPHS = 1 << FIRST_SUBGRAPH | 1 << SECOND_SUBGRAPH };

const tfl_operator tfl_control_operators[] = {
    {"IF", lower_if, 1, TFL_MANY, TFL_MANY, .takes_resources = true, .subgraph_options = BOTH_SUBGRAPHS,
     .note = "the branches must give the same shapes, unless the condition is a constant"},
    {"WHILE", lower_while, 0, TFL_MANY, TFL_MANY, .takes_resources = true, .subgraph_options = BOTH_SUBGRAPHS,
     .note = "shapes may change only in a loop whose number of turns follows from constants and shapes"},
    {"STABLEHLO_COMPOSITE", lower_composite, 0, TFL_MANY, TFL_MANY, .takes_resources = true,
     .subgraph_options = 1 << SECOND_SUBGRAPH, .note = "runs its decomposition"},
    {0},
};
