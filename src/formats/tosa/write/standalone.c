#include "formats/tosa/write/standalone.h"

#include "base/names.h"
#include "formats/tosa/schema.h"
#include "ir/queries.h"

typedef struct block_copy block_copy;

/* What stands for a tensor of the source within a block of the copy. */
typedef struct binding {
    ir_tensor *tensor;
    const block_copy *owner;
} binding;

typedef struct hidden_binding {
    const ir_tensor *source;
    binding outer;
} hidden_binding;

struct block_copy {
    ir_block *block;
    LIST(hidden_binding) hidden;      /* what to restore when the block ends */
    LIST(const ir_tensor *) captures; /* the source's outer tensors that became its last inputs */
};

typedef struct copier {
    ir_graph *graph;
    arena *memory;
    binding *bindings;     /* by the source's tensor id */
    ir_tensor **variables; /* the same */
    name_map tensor_names, region_names;
    int64_t operator_count;
    tosart_error *error;
} copier;

static tosart_status copy_contents(copier *c, block_copy *into, const ir_block *source);

/* The entry block's tensors have reserved their names, which map to them. */
static const char *free_name(copier *c, const ir_tensor *source, bool may_keep) {
    void *holder = names_find(&c->tensor_names, source->name);
    if (holder && (holder != source || !may_keep))
        return names_invent(c->memory, &c->tensor_names, c->memory, source->name, "copy");
    names_put(c->memory, &c->tensor_names, source->name, c);
    return source->name;
}

static ir_tensor *add_like(copier *c, ir_block *block, const ir_tensor *source) {
    const char *name = free_name(c, source, block == c->graph->main || source->is_variable);
    ir_tensor *tensor = ir_add_tensor(c->graph, block, name, source->type, source->rank, source->dims);
    tensor->scale_type = source->scale_type;
    tensor->block_size = source->block_size;
    return tensor;
}

static ir_tensor *bind(copier *c, block_copy *into, const ir_tensor *source, ir_tensor *tensor) {
    PUSH(c->memory, into->hidden, (hidden_binding){source, c->bindings[source->id]});
    c->bindings[source->id] = (binding){tensor, into};
    return tensor;
}

/* The entry block declares every variable, and another block those that it uses. */
static ir_tensor *declare_variable(copier *c, ir_block *block, const ir_tensor *source) {
    ir_tensor **variable = &c->variables[source->id];
    if (!*variable) {
        *variable = add_like(c, c->graph->main, source);
        (*variable)->is_variable = true;
        (*variable)->variable_name =
            source->variable_name && *source->variable_name ? source->variable_name : source->name;
        (*variable)->data = source->data;
    }
    if (block != c->graph->main)
        PUSH(c->memory, block->tensors, *variable);
    return *variable;
}

/* A constant is declared again in each block that uses it. Any other outer tensor becomes an input. */
static ir_tensor *use(copier *c, block_copy *into, const ir_tensor *source) {
    if (c->bindings[source->id].owner == into)
        return c->bindings[source->id].tensor;
    if (source->is_variable)
        return bind(c, into, source, declare_variable(c, into->block, source));
    ir_tensor *tensor = bind(c, into, source, add_like(c, into->block, source));
    tensor->data = source->data;
    if (tensor->data) {
        ir_add_node(c->graph, into->block, tosa_constant_op(tensor->type), 0, NULL, tensor)->location =
            source->producer ? source->producer->location : NULL;
    } else {
        PUSH(c->memory, into->block->inputs, tensor);
        PUSH(c->memory, into->captures, source);
    }
    return tensor;
}

/* Arm's model wants each output of a nested block to be a tensor of its own, written by one of its operators. */
static void add_inner_output(copier *c, ir_block *block, ir_tensor *value) {
    ir_tensor *output = add_like(c, block, value);
    ir_add_node(c->graph, block, TOSART_OP_IDENTITY, 1, &value, output);
    PUSH(c->memory, block->outputs, output);
}

static void end_block(copier *c, const block_copy *copy) {
    for (int i = copy->hidden.count - 1; i >= 0; i--)
        c->bindings[copy->hidden.at[i].source->id] = copy->hidden.at[i].outer;
}

static ir_block *add_region(copier *c, const ir_block *source) {
    const char *name = source->name;
    if (!*name || names_put(c->memory, &c->region_names, name, c))
        name = names_invent(c->memory, &c->region_names, c->memory, name, "copy");
    return ir_add_block(c->graph, name, name);
}

/* Both blocks take what either captured. The second is offered the first's captures, and adds its own after them. */
static tosart_status copy_inner_blocks(copier *c, block_copy *into, ir_node *node) {
    block_copy copies[2] = {0};
    for (int i = 0; i < 2; i++) {
        const ir_block *source = node->attrs.blocks[i];
        block_copy *inner = &copies[i];
        inner->block = node->attrs.blocks[i] = add_region(c, source);
        for (int j = 0; j < source->inputs.count; j++)
            PUSH(c->memory, inner->block->inputs,
                 bind(c, inner, source->inputs.at[j], add_like(c, inner->block, source->inputs.at[j])));
        for (int j = 0; i && j < copies[0].captures.count; j++)
            use(c, inner, copies[0].captures.at[j]);
        TRY(copy_contents(c, inner, source));
        for (int j = 0; j < source->outputs.count; j++)
            add_inner_output(c, inner->block, use(c, inner, source->outputs.at[j]));
        end_block(c, inner);
    }
    ir_block *first = copies[0].block, *second = copies[1].block;
    for (int i = 0, count = copies[1].captures.count; i < count; i++) {
        ir_tensor *operand = use(c, into, copies[1].captures.at[i]);
        PUSH(c->memory, node->inputs, operand);
        if (i >= copies[0].captures.count)
            PUSH(c->memory, first->inputs, add_like(c, first, operand));
        if (node->op == TOSART_OP_WHILE_LOOP) {
            add_inner_output(c, second, second->inputs.at[second->inputs.count - count + i]);
            ir_add_output(c->graph, node, add_like(c, into->block, operand));
        }
    }
    return TOSART_OK;
}

static tosart_status copy_node(copier *c, block_copy *into, const ir_node *source) {
    if (++c->operator_count > c->graph->limits.max_operators)
        return fail(c->error, TOSART_LIMIT, "would have more operators than the limit of %lld (max_operators)",
                    (long long)c->graph->limits.max_operators);
    /* Arm's model reads and writes a variable with IDENTITY. */
    bool is_access = source->op == TOSART_OP_VARIABLE_READ || source->op == TOSART_OP_VARIABLE_WRITE;
    ir_node *node = ir_add_node(c->graph, NULL, is_access ? TOSART_OP_IDENTITY : source->op, 0, NULL, NULL);
    node->attrs = source->attrs;
    node->location = source->location;
    for (int i = 0; i < source->inputs.count; i++)
        PUSH(c->memory, node->inputs, use(c, into, source->inputs.at[i]));
    for (int i = 0; i < source->outputs.count; i++) {
        const ir_tensor *output = source->outputs.at[i];
        if (output->is_variable)
            PUSH(c->memory, node->outputs, use(c, into, output));
        else
            ir_add_output(c->graph, node, bind(c, into, output, add_like(c, into->block, output)));
    }
    if (ir_block_count(node))
        TRY(copy_inner_blocks(c, into, node));
    PUSH(c->memory, into->block->nodes, node);
    return TOSART_OK;
}

static tosart_status copy_contents(copier *c, block_copy *into, const ir_block *source) {
    for (int i = 0; i < source->nodes.count; i++) {
        const ir_node *node = source->nodes.at[i];
        if (!tosa_is_constant_op(node->op) && node->op != TOSART_OP_VARIABLE)
            TRY(copy_node(c, into, node));
    }
    return TOSART_OK;
}

static void reserve_names(copier *c, ir_tensors tensors) {
    for (int i = 0; i < tensors.count; i++)
        if (!names_find(&c->tensor_names, tensors.at[i]->name))
            names_put(c->memory, &c->tensor_names, tensors.at[i]->name, tensors.at[i]);
}

tosart_status make_blocks_standalone(const ir_graph *source, ir_graph *copy, tosart_error *error) {
    arena *memory = &copy->memory;
    copier c = {copy, memory, NEW_ARRAY(memory, binding, source->tensors.count),
                NEW_ARRAY(memory, ir_tensor *, source->tensors.count), .error = error};
    const ir_block *entry = source->main;
    reserve_names(&c, entry->inputs);
    reserve_names(&c, entry->outputs);
    reserve_names(&c, source->variables);
    reserve_names(&c, entry->tensors);
    block_copy top = {.block = copy->main = add_region(&c, &(ir_block){.name = "main"})};
    for (int i = 0; i < entry->inputs.count; i++)
        use(&c, &top, entry->inputs.at[i]);
    for (int i = 0; i < source->tensors.count; i++)
        if (source->tensors.at[i]->is_variable)
            use(&c, &top, source->tensors.at[i]);
    TRY(copy_contents(&c, &top, entry));
    for (int i = 0; i < entry->outputs.count; i++)
        PUSH(memory, top.block->outputs, use(&c, &top, entry->outputs.at[i]));
    return TOSART_OK;
}
