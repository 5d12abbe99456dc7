/* COND_IF and WHILE_LOOP: how their blocks fit their operands. */
#include "verify/rules.h"

static void expect_condition(checker *c, const ir_tensor *condition) {
    bool is_single = true;
    for (int axis = 0; axis < condition->rank; axis++)
        is_single &= agree(condition->dims[axis], 1);
    EXPECT(c, condition->type == TOSART_BOOL && is_single, condition, "a condition must be one bool", "it is %s",
           ir_spell(condition).text);
}

static void derive_outputs(checker *c, const ir_tensors *sources, const char *what) {
    const ir_tensors *outputs = &c->node->outputs;
    if (!EXPECT(c, sources->count == outputs->count, NULL, "there must be a value for each output", "%s has %d for %d",
                what, sources->count, outputs->count))
        return;
    for (int i = 0; i < outputs->count; i++) {
        const ir_tensor *source = sources->at[i];
        if (EXPECT(c, same_type(outputs->at[i], source), outputs->at[i], "an output must have the type of its value",
                   "it is %s and %s has %s", spell_type(outputs->at[i]).text, what, spell_type(source).text))
            derive_like(c, outputs->at[i], source);
    }
}

static void expect_tensors(checker *c, const ir_tensors *operands) {
    for (int i = 0; i < operands->count; i++)
        EXPECT(c, operands->at[i]->type != TOSART_SHAPE, operands->at[i], "an operand must be a tensor",
               "it is a shape");
}

void check_control(checker *c) {
    const ir_node *node = c->node;
    const ir_block *first = node->attrs.blocks[0], *second = node->attrs.blocks[1];
    expect_tensors(c, &node->inputs);
    expect_tensors(c, &node->outputs);
    if (node->op == TOSART_OP_COND_IF) {
        expect_condition(c, input(c, 0));
        derive_outputs(c, &first->outputs, "then_graph");
        derive_outputs(c, &second->outputs, "else_graph");
        return;
    }
    if (EXPECT(c, first->outputs.count == 1, NULL, "cond_graph must have one output", "it has %d",
               first->outputs.count))
        expect_condition(c, first->outputs.at[0]);
    derive_outputs(c, &node->inputs, "the input list");
    derive_outputs(c, &second->outputs, "body_graph");
}
