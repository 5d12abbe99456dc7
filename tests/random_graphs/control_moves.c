/* Moves with COND_IF, WHILE_LOOP and variables. Blocks use the tensors around them as well as their own inputs. */
#include "random_graphs/generator.h"

enum { MAX_DEPTH = 3, MAX_OPERANDS = 4 };

typedef struct outside {
    ir_block *block;
    int evaluated, pool;
} outside;

static ir_tensor *add_like(generator *gen, const ir_tensor *model) {
    ir_graph *graph = gen->g->graph;
    const char *name = arena_printf(&graph->memory, "t%d", graph->tensors.count);
    return ir_add_tensor(graph, gen->g->block, name, model->type, model->rank, model->dims);
}

/* Starts a block whose inputs have the values of `operands`. */
static outside enter(generator *gen, int count, ir_tensor *const *operands) {
    test_graph *g = gen->g;
    catch_up(gen);
    outside before = {g->block, gen->evaluated, gen->pool.count};
    const char *name = arena_printf(&g->graph->memory, "block%d", g->graph->blocks.count);
    g->block = ir_add_block(g->graph, name, name);
    gen->evaluated = 0;
    for (int i = 0; i < count; i++) {
        ir_tensor *input = add_like(gen, operands[i]);
        oracle_copy(&gen->oracle, input, operands[i]);
        PUSH(&g->graph->memory, g->block->inputs, input);
        PUSH(&g->graph->memory, gen->pool, input);
    }
    return before;
}

static ir_block *leave(generator *gen, outside before) {
    catch_up(gen);
    ir_block *block = gen->g->block;
    gen->g->block = before.block;
    gen->evaluated = before.evaluated;
    gen->pool.count = before.pool;
    /* The block might never run. */
    if (gen->verdict != STABLE)
        gen->verdict = UNSTABLE;
    return block;
}

/* Each result comes from any of the block's inputs, so loops also swap their values or pass them on unchanged. */
static void add_results(generator *gen, int first) {
    const ir_tensors *inputs = &gen->g->block->inputs;
    for (int i = first; i < inputs->count; i++) {
        ir_tensor *value = one_in(gen, 4) ? inputs->at[pick(gen, first, inputs->count - 1)] : inputs->at[i];
        value = one_in(gen, 12) ? pick_value(gen) : make_moves(gen, value, pick(gen, 0, 2));
        graph_output(gen->g, to_shape(gen, to_type(gen, value, inputs->at[i]->type), shape_of(inputs->at[i])));
    }
}

/* After the first, which is the condition or the counter. */
static int pick_operands(generator *gen, ir_tensor *x, ir_tensor **operands) {
    int count = pick(gen, 2, MAX_OPERANDS);
    operands[1] = x;
    for (int i = 2; i < count; i++)
        operands[i] = one_in(gen, 2) ? pick_value(gen) : companion(gen, x);
    return count;
}

static ir_node *add_control(generator *gen, tosart_op op, int count, ir_tensor *const *operands, ir_block **blocks) {
    ir_node *node = ir_add_node(gen->g->graph, gen->g->block, op, count, operands, NULL);
    for (int i = op == TOSART_OP_COND_IF; i < count; i++)
        ir_add_output(gen->g->graph, node, add_like(gen, operands[i]));
    node->attrs.blocks[0] = blocks[0];
    node->attrs.blocks[1] = blocks[1];
    return node;
}

ir_tensor *move_branch(generator *gen, ir_tensor *x) {
    if (gen->depth >= MAX_DEPTH)
        return NULL;
    ir_tensor *operands[MAX_OPERANDS] = {any_operand(gen, TOSART_BOOL, factorize(gen, 1, pick(gen, 0, 2)), 1)};
    int count = pick_operands(gen, x, operands);
    ir_block *blocks[2];
    for (int i = 0; i < 2; i++) {
        outside before = enter(gen, count - 1, operands + 1);
        add_results(gen, 0);
        blocks[i] = leave(gen, before);
    }
    return RESULT(add_control(gen, TOSART_OP_COND_IF, count, operands, blocks));
}

ir_tensor *move_loop(generator *gen, ir_tensor *x) {
    test_graph *g = gen->g;
    if (gen->depth >= MAX_DEPTH)
        return NULL;
    ir_tensor *operands[MAX_OPERANDS] = {graph_scalar(g, TOSART_INT32, pick(gen, 0, 3))};
    int count = pick_operands(gen, x, operands);
    ir_block *blocks[2];
    outside before = enter(gen, count, operands);
    graph_output(g, add_binary(gen, TOSART_OP_GREATER, g->block->inputs.at[0], graph_scalar(g, TOSART_INT32, 0)));
    blocks[0] = leave(gen, before);
    before = enter(gen, count, operands);
    graph_output(g, add_binary(gen, TOSART_OP_SUB, g->block->inputs.at[0], graph_scalar(g, TOSART_INT32, 1)));
    add_results(gen, 1);
    blocks[1] = leave(gen, before);
    return add_control(gen, TOSART_OP_WHILE_LOOP, count, operands, blocks)->outputs.at[1];
}

/* Reads the old value, writes a new one, and then uses the old. */
ir_tensor *move_variable(generator *gen, ir_tensor *x) {
    test_graph *g = gen->g;
    if (g->block != g->graph->main || !allows(TOSART_OP_VARIABLE, x->type))
        return NULL;
    ir_tensor *variable = add_like(gen, x);
    variable->is_variable = true;
    variable->variable_name = variable->name;
    variable->data = new_constant(gen, x->type, shape_of(x), largest(gen, x))->data;
    ir_tensor *old = RESULT(OP(g, VARIABLE_READ, x->type, shape_of(x), variable));
    bool scatters = one_in(gen, 2) && allows(TOSART_OP_SCATTER, x->type);
    ir_tensor *next = scatters ? add_scatter(gen, old) : add_residual(gen, old, x);
    /* Each of these reads may or may not keep the variable from being updated in place. */
    if (one_in(gen, 3))
        x = RESULT(OP(g, VARIABLE_READ, x->type, shape_of(x), variable));
    ir_node *write = ir_add_node(g->graph, g->block, TOSART_OP_VARIABLE_WRITE, 1, &next, NULL);
    PUSH(&g->graph->memory, write->outputs, variable);
    if (one_in(gen, 2))
        next = RESULT(OP(g, VARIABLE_READ, x->type, shape_of(x), variable));
    return add_residual(gen, one_in(gen, 3) ? old : x, next);
}
