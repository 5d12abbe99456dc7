#include "verify/walk.h"

#include <inttypes.h>

#include "ir/queries.h"
#include "verify/rules.h"

walker walk_begin(const ir_graph *model, ir_graph *copy, tosart_level level) {
    copy->name = model->name;
    copy->version = model->version;
    copy->file = model->file;
    copy->store = model->store;
    return (walker){
        .checks = {.graph = copy,
                   .level = limits_of_level(level),
                   .is_lifted = model->is_lifted,
                   .verdict_phase = PHASE_NONE},
        .level = level,
        .model = model,
        .copies = NEW_ARRAY(&copy->memory, ir_tensor *, model->tensors.count),
    };
}

/* A tensor like `tensor`, without its value. */
static ir_tensor *declare(walker *w, const ir_tensor *tensor) {
    ir_tensor *copy = ir_add_tensor(w->checks.graph, w->block, tensor->name, tensor->type, tensor->rank, tensor->dims);
    copy->is_unsigned = tensor->is_unsigned;
    copy->scale_type = tensor->scale_type;
    copy->block_size = tensor->block_size;
    copy->quantization = tensor->quantization;
    check_phase phase = w->checks.phase;
    w->checks.phase = PHASE_BUILD;
    for (int axis = 0; axis < copy->rank && copy->type != TOSART_SHAPE; axis++)
        if (!EXPECT(&w->checks, copy->dims[axis] != 0, copy, "a dimension must be at least 1", "axis %d has 0", axis))
            copy->dims[axis] = UNKNOWN; /* rules divide by dimensions */
    w->checks.phase = phase;
    return copy;
}

static tosart_status check_runnable(const ir_tensor *tensor, const tosart_limits *limits, tosart_error *error) {
    if (!ir_is_static(tensor) || (tensor->type == TOSART_SHAPE && !tensor->data))
        return fail(error, TOSART_UNSUPPORTED, "tensor '%s' is %s, and the inputs' shapes do not decide its %s",
                    tensor->name, ir_spell(tensor).text, ir_is_static(tensor) ? "value" : "shape");
    if (tensor->rank > limits->max_rank)
        return fail(error, TOSART_LIMIT, "tensor '%s' has rank %d, past the limit of %d (max_rank)", tensor->name,
                    tensor->rank, limits->max_rank);
    if ((uint64_t)ir_bytes(tensor) > limits->max_tensor_bytes)
        return fail(error, TOSART_LIMIT, "tensor '%s' is %s, past the limit of %" PRIu64 " bytes (max_tensor_bytes)",
                    tensor->name, ir_spell(tensor).text, limits->max_tensor_bytes);
    return TOSART_OK;
}

/* For a tensor whose shape is as well known as it will be. */
static void settle(walker *w, const ir_tensor *tensor) {
    w->checks.phase = PHASE_VALIDATE;
    check_tensor(&w->checks, tensor);
    if (w->checks.is_running && !w->refusal.status)
        check_runnable(tensor, &w->checks.graph->limits, &w->refusal);
}

static ir_tensor *declare_with_data(walker *w, const ir_tensor *tensor) {
    ir_tensor *copy = w->copies[tensor->id] = declare(w, tensor);
    copy->data = ir_is_static(copy) ? tensor->data : NULL;
    copy->is_lasting = tensor->is_lasting;
    return copy;
}

static void declare_variables(walker *w) {
    ir_graph *graph = w->checks.graph;
    for (int id = 0; id < w->model->tensors.count; id++) {
        const ir_tensor *tensor = w->model->tensors.at[id];
        if (!tensor->is_variable)
            continue;
        ir_tensor *copy = declare_with_data(w, tensor);
        copy->is_variable = true;
        copy->variable_name = tensor->variable_name;
        settle(w, copy);
        EXPECT(&w->checks, copy->type != TOSART_SHAPE, copy, "a variable must be a tensor", "it is a shape");
        PUSH(&graph->memory, graph->variables, copy);
        w->checks.found.features |= FEATURE(EXT_VARIABLE);
    }
}

ir_tensor *walk_value(walker *w, const ir_tensor *tensor) {
    ir_tensor *copy = w->copies[tensor->id];
    if (!tensor->is_variable)
        return copy;
    ir_tensor *value = declare(w, copy);
    ir_add_node(w->checks.graph, w->block, TOSART_OP_VARIABLE_READ, 1, &copy, value);
    return value;
}

static ir_tensor *use(walker *w, const ir_tensor *tensor) {
    ir_tensor *value = walk_value(w, tensor);
    if (value)
        return value;
    w->checks.phase = PHASE_BUILD;
    report(&w->checks, TOSART_INVALID_GRAPH, tensor, "a tensor must have a value before it is used", "it has none");
    return declare(w, tensor);
}

/* Makes `value` that of the model's `tensor`. */
static void define(walker *w, const ir_tensor *tensor, ir_tensor *value) {
    ir_graph *graph = w->checks.graph;
    settle(w, value);
    if (!tensor->is_variable) {
        w->copies[tensor->id] = value;
        return;
    }
    ir_node *write = ir_add_node(graph, w->block, TOSART_OP_VARIABLE_WRITE, 1, &value, NULL);
    PUSH(&graph->memory, write->outputs, w->copies[tensor->id]);
}

static void copy_nodes(walker *w, const ir_block *block);

static void bind_argument(walker *w, const ir_tensor *declared, const ir_tensor *argument) {
    checker *c = &w->checks;
    ir_tensor *value = declare(w, declared);
    c->phase = PHASE_VALIDATE;
    if (argument && EXPECT(c, same_type(value, argument), value, "a block's input must have the type of its operand",
                           "they are %s and %s", spell_type(value).text, spell_type(argument).text))
        derive_like(c, value, argument);
    PUSH(&c->graph->memory, w->block->inputs, value);
    define(w, declared, value);
}

static ir_block *copy_inner_block(walker *w, const ir_block *block) {
    checker *c = &w->checks;
    checker outer = *c;
    ir_block *around = w->block, *copy = w->block = ir_add_block(c->graph, block->region, block->name);
    int first = c->node->op == TOSART_OP_COND_IF, count = c->node->inputs.count - first;
    c->phase = PHASE_VALIDATE;
    bool is_matched = EXPECT(c, block->inputs.count == count, NULL, "a block must have an input for each operand",
                             "'%s' has %d for %d", block->name, block->inputs.count, count);
    for (int i = 0; i < block->inputs.count; i++)
        bind_argument(w, block->inputs.at[i], is_matched ? input(c, first + i) : NULL);
    c->depth++;
    copy_nodes(w, block);
    c->depth--;
    w->block = around;
    c->node = outer.node;
    c->declared = outer.declared;
    c->block = outer.block;
    c->index = outer.index;
    return copy;
}

static void copy_control(walker *w, ir_node *node) {
    checker *c = &w->checks;
    if (!EXPECT(c, node->op != TOSART_OP_COND_IF || node->inputs.count, NULL, "there must be a condition",
                "there are no inputs"))
        return;
    if (c->depth == c->level.nesting)
        check_level(c, NULL, "it", c->depth + 1, "the nesting must be within MAX_NESTING", c->level.nesting);
    for (int i = 0; i < ir_block_count(node); i++)
        node->attrs.blocks[i] = copy_inner_block(w, node->attrs.blocks[i]);
    c->phase = PHASE_VALIDATE;
    check_control(c);
}

static bool is_constant_op(tosart_op op) {
    return op == TOSART_OP_CONST || op == TOSART_OP_CONST_SHAPE;
}

static void copy_operands(walker *w, const ir_node *declared, ir_node *node) {
    ir_graph *graph = w->checks.graph;
    for (int i = 0; i < declared->outputs.count; i++) {
        const ir_tensor *tensor = declared->outputs.at[i];
        bool has_data = is_constant_op(node->op) && !tensor->is_variable;
        ir_add_output(graph, node, has_data ? declare_with_data(w, tensor) : declare(w, tensor));
    }
    for (int i = 0; i < declared->inputs.count; i++) {
        ir_tensor *value = use(w, declared->inputs.at[i]);
        PUSH(&graph->memory, node->inputs, value);
    }
}

/* Nodes read and write variables through nodes of their own, which leaves these with nothing to do but copy. */
static void drop_variable_access(checker *c) {
    const ir_node *declared = c->declared;
    if (declared->op != TOSART_OP_VARIABLE_READ && declared->op != TOSART_OP_VARIABLE_WRITE)
        return;
    const ir_tensor *variable = (declared->op == TOSART_OP_VARIABLE_READ ? declared->inputs : declared->outputs).at[0];
    EXPECT(c, variable->is_variable, variable, "the operand must be a variable", "it is not");
    c->node->op = TOSART_OP_IDENTITY;
}

static void copy_node(walker *w, const ir_node *declared) {
    checker *c = &w->checks;
    ir_node *node = c->node = ir_add_node(c->graph, NULL, declared->op, 0, NULL, NULL);
    c->declared = declared;
    node->attrs = declared->attrs;
    node->location = declared->location;
    copy_operands(w, declared, node);
    if (check_node(c)) {
        drop_variable_access(c);
        if (ir_block_count(node))
            copy_control(w, node);
    }
    bool runs = !is_constant_op(node->op) && ir_op(node->op)->family != FAMILY_SHAPE;
    if (runs)
        PUSH(&c->graph->memory, w->block->nodes, node);
    for (int i = 0; i < node->outputs.count; i++) {
        ir_tensor *value = output(c, i);
        value->producer = runs ? node : NULL;
        EXPECT(c, !is_constant_op(node->op) || declared->outputs.at[i]->data, value, "a constant must have data",
               "it has none");
        define(w, declared->outputs.at[i], value);
    }
}

static void copy_nodes(walker *w, const ir_block *block) {
    checker *c = &w->checks;
    c->block = block->name;
    for (int i = 0; i < block->nodes.count; i++) {
        c->index = i;
        if (block->nodes.at[i]->op != TOSART_OP_VARIABLE)
            copy_node(w, block->nodes.at[i]);
    }
    c->node = NULL;
    for (int i = 0; i < block->outputs.count; i++) {
        ir_tensor *value = use(w, block->outputs.at[i]);
        PUSH(&c->graph->memory, w->block->outputs, value);
    }
}

static tosart_status apply_shape(walker *w, ir_tensor *tensor, tosart_input given, tosart_error *error) {
    if (given.rank < 0 || given.rank > w->checks.graph->limits.max_rank)
        return fail(error, TOSART_INVALID_ARGUMENT, "input '%s' cannot have rank %d", tensor->name, given.rank);
    ir_tensor shaped = *tensor;
    shaped.rank = given.rank;
    shaped.dims = arena_copy(&w->checks.graph->memory, given.dims, (size_t)given.rank * sizeof *given.dims);
    bool fits = tensor->rank < 0 || tensor->rank == given.rank;
    for (int axis = 0; fits && axis < given.rank; axis++) {
        int64_t declared = tensor->rank < 0 ? UNKNOWN : tensor->dims[axis], size = given.dims[axis];
        fits = agree(declared, size) && (size == UNKNOWN || size >= (tensor->type != TOSART_SHAPE));
        if (fits)
            shaped.dims[axis] = better_known(declared, size);
    }
    if (!fits)
        return fail(
            error, TOSART_INVALID_ARGUMENT, "input '%s' is %s, so it cannot be %s", tensor->name, ir_spell(tensor).text,
            ir_spell(&(ir_tensor){.type = ir_describe(tensor).type, .rank = given.rank, .dims = (int64_t *)given.dims})
                .text);
    *tensor = shaped;
    return TOSART_OK;
}

static tosart_status bind_input(walker *w, const ir_tensor *declared, tosart_input given, tosart_error *error) {
    ir_graph *graph = w->checks.graph;
    ir_tensor *tensor = declare(w, declared);
    if (given.dims)
        TRY(apply_shape(w, tensor, given, error));
    if (!w->checks.problem_count && !ir_is_static(tensor) && (w->checks.is_running || given.value))
        return fail(error, TOSART_INVALID_ARGUMENT, "input '%s' is %s, so its shape must be given", tensor->name,
                    ir_spell(tensor).text);
    if (w->checks.is_running && tensor->type == TOSART_SHAPE && !given.value && ir_count(tensor))
        return fail(error, TOSART_INVALID_ARGUMENT, "input '%s' is a shape, so its value must be given", tensor->name);
    if (tensor->type == TOSART_SHAPE && !ir_count(tensor))
        tensor->data = "";
    else if (given.value && ir_is_static(tensor) && (uint64_t)ir_bytes(tensor) <= graph->limits.max_tensor_bytes)
        tensor->data = arena_copy(&graph->memory, given.value, (size_t)ir_bytes(tensor));
    PUSH(&graph->memory, w->block->inputs, tensor);
    define(w, declared, tensor);
    return TOSART_OK;
}

/* Each use of a block gets a copy of it, so a small file can stand for a huge graph. Operands count a little too. */
static bool fits_when_copied(const ir_block *block, int64_t *budget) {
    enum { OPERANDS_PER_OPERATOR = 16 };
    *budget -= (block->inputs.count + (int64_t)block->outputs.count) / OPERANDS_PER_OPERATOR;
    for (int n = 0; n < block->nodes.count && *budget >= 0; n++) {
        const ir_node *node = block->nodes.at[n];
        *budget -= 1 + (node->inputs.count + (int64_t)node->outputs.count) / OPERANDS_PER_OPERATOR;
        for (int inner = 0; inner < ir_block_count(node); inner++)
            fits_when_copied(node->attrs.blocks[inner], budget);
    }
    return *budget >= 0;
}

tosart_status walk_model(walker *w, const tosart_input *inputs, size_t input_count, tosart_error *error) {
    checker *c = &w->checks;
    const ir_block *entry = w->model->main;
    if ((unsigned)w->level > TOSART_LEVEL_8K)
        return fail(error, TOSART_INVALID_ARGUMENT, "level is %d, which is no tosart_level", (int)w->level);
    if (inputs && input_count != (size_t)entry->inputs.count)
        return fail(error, TOSART_INVALID_ARGUMENT, "%zu inputs are described, but the model has %d", input_count,
                    entry->inputs.count);
    if (!fits_when_copied(entry, &(int64_t){c->graph->limits.max_operators}))
        return fail(error, TOSART_LIMIT,
                    "has more operators than the limit of %" PRId64 " (max_operators), counting each use of a block",
                    c->graph->limits.max_operators);
    w->block = c->graph->main = ir_add_block(c->graph, entry->region, entry->name);
    c->block = entry->name;
    declare_variables(w);
    for (int i = 0; i < entry->inputs.count; i++)
        TRY(bind_input(w, entry->inputs.at[i], inputs ? inputs[i] : (tosart_input){0}, error));
    copy_nodes(w, entry);
    const tosart_error *result = c->problem_count ? &c->verdict : &w->refusal;
    if (error && result->status)
        *error = *result;
    return result->status;
}
