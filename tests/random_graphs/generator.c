#include "random_graphs/generator.h"

#include "base/numbers.h"
#include "ir/queries.h"

enum { MAX_ATTEMPTS = 6, MAX_GROWTH = 8, LAYER_SIZE = 30000 };

static const struct {
    move *make;
    int weight;
} moves[] = {
    {move_unary, 14},   {move_binary, 14},          {move_select, 3},   {move_cast, 4},
    {move_rescale, 6},  {move_quantized_binary, 6}, {move_reduce, 5},   {move_normalize, 5},
    {move_reshape, 7},  {move_transpose, 7},        {move_sandwich, 4}, {move_slice, 4},
    {move_pad, 4},      {move_concat, 5},           {move_repeat, 4},   {move_index, 2},
    {move_linear, 3},   {move_convolution, 12},     {move_matmul, 4},   {move_bottleneck, 2},
    {move_pool, 4},     {move_resize, 2},           {move_branch, 2},   {move_loop, 2},
    {move_variable, 2}, {move_groups, 4},
};

static move *pick_move(generator *gen) {
    int total = 0;
    if (gen->size == LAYER_SIZE && one_in(gen, 3))
        return move_layer;
    for (int i = 0; i < COUNT_OF(moves); i++)
        total += moves[i].weight;
    int index = 0;
    for (int ticket = pick(gen, 1, total); (ticket -= moves[index].weight) > 0;)
        index++;
    return moves[index].make;
}

void catch_up(generator *gen) {
    const ir_nodes *nodes = &gen->g->block->nodes;
    for (; gen->evaluated < nodes->count && gen->verdict == STABLE; gen->evaluated++) {
        const ir_node *node = nodes->at[gen->evaluated];
        bool is_huge = ir_count(RESULT(node)) > MAX_GROWTH * gen->size && node->inputs.count;
        gen->verdict = is_huge ? UNSTABLE : oracle_evaluate(&gen->oracle, node);
    }
}

static void add_to_pool(generator *gen, int first_node) {
    const ir_nodes *nodes = &gen->g->block->nodes;
    for (int n = first_node; n < nodes->count; n++)
        for (int i = 0; nodes->at[n]->inputs.count && i < nodes->at[n]->outputs.count; i++) {
            ir_tensor *value = nodes->at[n]->outputs.at[i];
            if (value->type != TOSART_INT48 && !value->is_variable)
                PUSH(&gen->g->graph->memory, gen->pool, value);
        }
}

/* Now and then a broken REQUIRE stays, as the end of the graph, for runs to find. */
static ir_tensor *attempt(generator *gen, ir_tensor *x) {
    test_graph *g = gen->g;
    ir_block before = *g->block;
    int blocks = g->graph->blocks.count, tensors = g->graph->tensors.count, pool = gen->pool.count;
    gen->depth++;
    ir_tensor *result = pick_move(gen)(gen, x);
    gen->depth--;
    catch_up(gen);
    gen->pool.count = pool;
    if (result && gen->verdict == STABLE) {
        add_to_pool(gen, before.nodes.count);
        return result->type == TOSART_INT48 ? x : result;
    }
    if (result && gen->verdict == UNPREDICTABLE && !gen->depth && one_in(gen, 3))
        return result;
    gen->verdict = STABLE;
    gen->evaluated = g->block->nodes.count = before.nodes.count;
    g->block->tensors.count = before.tensors.count;
    g->block->inputs.count = before.inputs.count;
    g->inputs.count = g->graph->main->inputs.count;
    g->graph->blocks.count = blocks;
    g->graph->tensors.count = tensors;
    gen->oracle.values.count = (int)min64(gen->oracle.values.count, tensors);
    return NULL;
}

ir_tensor *make_moves(generator *gen, ir_tensor *x, int count) {
    catch_up(gen);
    for (int i = 0; i < count && gen->verdict == STABLE; i++) {
        ir_tensor *result = NULL;
        for (int tries = 0; !result && tries < MAX_ATTEMPTS; tries++)
            result = attempt(gen, !gen->depth && one_in(gen, 5) ? pick_value(gen) : x);
        x = result ? result : x;
    }
    return x;
}

/* Results that nothing reads, most of the time, and a few of the others. */
static void choose_outputs(generator *gen, ir_tensor *last) {
    test_graph *g = gen->g;
    graph_output(g, last);
    const int *uses = ir_count_uses(&g->graph->memory, g->graph);
    for (int n = 0; n < g->block->nodes.count; n++) {
        const ir_node *node = g->block->nodes.at[n];
        for (int i = 0; node->inputs.count && i < node->outputs.count; i++) {
            ir_tensor *value = node->outputs.at[i];
            if (!value->is_variable && (uses[value->id] ? one_in(gen, 30) : !one_in(gen, 10)))
                graph_output(g, value);
        }
    }
    if (one_in(gen, 20))
        graph_output(g, pick_value(gen));
}

/* Weights, tables and zero points can also arrive with a run. */
static void promote_constants(generator *gen) {
    test_graph *g = gen->g;
    ir_nodes *nodes = &g->block->nodes;
    int kept = 0;
    for (int n = 0; n < nodes->count; n++) {
        ir_tensor *value = RESULT(nodes->at[n]);
        if (nodes->at[n]->op != TOSART_OP_CONST || !one_in(gen, 4)) {
            nodes->at[kept++] = nodes->at[n];
            continue;
        }
        PUSH(&g->graph->memory, g->inputs, oracle_value(&gen->oracle, value)->data);
        PUSH(&g->graph->memory, g->block->inputs, value);
        value->data = NULL;
        value->producer = NULL;
    }
    nodes->count = kept;
}

static test_shape first_shape(generator *gen) {
    int rank = one_in(gen, 2) ? 4 : pick(gen, 0, 6);
    test_shape shape = {.rank = rank};
    int64_t room = gen->size;
    for (int axis = rank - 1; axis >= 0; axis--) {
        bool is_batch = axis == 0 && rank > 2;
        int64_t size = axis == rank - 1 ? pick_channels(gen) : is_batch ? 1 + one_in(gen, 4) : pick(gen, 1, 24);
        room /= shape.dims[axis] = clamp64(size, 1, axis == 2 && rank == 4 ? max64(room / 3, 1) : room);
    }
    return shape;
}

/* Some kernels are chosen only for as many channels and pixels as a network's layers have. */
static test_shape layer_shape(generator *gen) {
    int channels = pick(gen, 16, 72), height = pick(gen, 6, 24);
    return SHAPE(1, height, pick(gen, 6, (int)gen->size / channels / height), channels);
}

verdict generate_graph(test_graph *g, oracle *values) {
    static const tosart_type themes[] = {TOSART_INT8,  TOSART_INT8, TOSART_INT8, TOSART_INT8, TOSART_INT8, TOSART_INT16,
                                         TOSART_INT32, TOSART_FP32, TOSART_FP32, TOSART_FP32, TOSART_FP16, TOSART_BF16};
    generator gen = {.g = g, .oracle = {&g->graph->memory, .checks = CHECK_LIKE_ARM}};
    gen.theme = PICK_FROM(&gen, themes);
    gen.has_specials = one_in(&gen, 6);
    gen.size = one_in(&gen, 25) ? LAYER_SIZE : one_in(&gen, 3) ? 2500 : 400;
    test_shape shape = gen.size == LAYER_SIZE && one_in(&gen, 2) ? layer_shape(&gen) : first_shape(&gen);
    ir_tensor *x = new_input(&gen, gen.theme, shape, type_is_float(gen.theme) ? 2 : 40000);
    PUSH(&g->graph->memory, gen.pool, x);
    int count = one_in(&gen, 30) ? pick(&gen, 10, 40) : pick(&gen, 2, 7);
    choose_outputs(&gen, make_moves(&gen, x, count));
    if (one_in(&gen, 12))
        promote_constants(&gen);
    *values = gen.oracle;
    return gen.verdict;
}
