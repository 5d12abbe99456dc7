#include "formats/tosa/read/scope.h"

typedef struct declaration {
    ir_tensor *tensor;
    fb_table table;
    bool is_shape, is_input, has_value;
} declaration;

static tosart_status share_variable(tosa_scope *scope, declaration *variable) {
    tosa_source *source = scope->source;
    ir_tensor *tensor = variable->tensor, *shared = names_find(scope->variables, tensor->name);
    if (!shared)
        names_put(&source->scratch, scope->variables, tensor->name, shared = tensor);
    if (shared->type != tensor->type || !ir_same_shape(shared, tensor))
        return fail(source->error, TOSART_INVALID_GRAPH, "variable '%s' is declared both %s and %s", tensor->name,
                    ir_spell(shared).text, ir_spell(tensor).text);
    if (shared != tensor)
        source->graph->tensors.count--; /* it was the last to be added */
    variable->tensor = shared;
    variable->has_value = true;
    if (shared->data || !tosa_has_data(variable->table, false) || !ir_count(shared))
        return TOSART_OK;
    return tosa_read_data(source, variable->table, false, shared);
}

static tosart_status declare_all(tosa_scope *scope, fb_vector tables, bool are_shapes) {
    tosa_source *source = scope->source;
    declaration *declarations = NEW_ARRAY(&source->scratch, declaration, tables.count);
    for (int i = 0; i < tables.count; i++) {
        declaration *entry = &declarations[i];
        *entry = (declaration){.table = fb_table_at(tables, i), .is_shape = are_shapes};
        TRY(tosa_declare_tensor(source, entry->table, are_shapes, &entry->tensor));
        if (entry->tensor->is_variable)
            TRY(share_variable(scope, entry));
        if (names_put(&source->scratch, &scope->names, entry->tensor->name, entry))
            return fail(source->error, TOSART_INVALID_GRAPH, "tensor '%s' is declared twice", entry->tensor->name);
        PUSH(&source->scratch, scope->declared, entry);
        PUSH(&source->graph->memory, scope->block->tensors, entry->tensor);
    }
    return TOSART_OK;
}

tosart_status scope_declare(tosa_scope *scope, fb_table block) {
    tosa_source *source = scope->source;
    TRY(declare_all(scope, fb_vector_of(block, BLOCK_TENSORS, 4), false));
    TRY(declare_all(scope, fb_vector_of(block, BLOCK_SHAPES, 4), true));
    fb_vector inputs = fb_vector_of(block, BLOCK_INPUTS, 4);
    for (int i = 0; i < inputs.count; i++) {
        const char *name = fb_string_at(inputs, i);
        declaration *entry = names_find(&scope->names, name);
        /* Arm's serializer lists a model's input once for each time that it is added. */
        if (entry && entry->is_input && !scope->outer)
            continue;
        if (!entry || entry->is_input)
            return fail(source->error, TOSART_INVALID_GRAPH, "the block's input '%s' is %s", name,
                        entry ? "listed twice" : "not declared");
        entry->is_input = entry->has_value = true;
        PUSH(&source->graph->memory, scope->block->inputs, entry->tensor);
    }
    return TOSART_OK;
}

tosart_status scope_define(tosa_scope *scope, ir_node *node, const char *name) {
    tosa_source *source = scope->source;
    declaration *entry = names_find(&scope->names, name);
    ir_tensor *tensor = entry ? entry->tensor : names_find(scope->variables, name);
    bool is_constant = tosa_is_constant_op(node->op);
    if (!tensor)
        return ir_fail(source->error, TOSART_INVALID_GRAPH, node, "its output '%s' is not declared", name);
    if (!entry) {
        /* So that a block's description has the type of everything that it writes. */
        entry = arena_copy(&source->scratch, &(declaration){.tensor = tensor, .has_value = true}, sizeof *entry);
        names_put(&source->scratch, &scope->names, name, entry);
        PUSH(&source->graph->memory, scope->block->tensors, tensor);
    }
    if (is_constant && (tensor->is_variable || entry->is_input))
        return TOSART_OK;
    if (tensor->is_variable) {
        PUSH(&source->graph->memory, node->outputs, tensor);
        return TOSART_OK;
    }
    if (entry->has_value)
        return ir_fail(source->error, TOSART_INVALID_GRAPH, node, "its output '%s' is also %s", name,
                       entry->is_input ? "an input of the block" : "the output of an earlier operator");
    entry->has_value = true;
    ir_add_output(source->graph, node, tensor);
    if (!is_constant)
        return TOSART_OK;
    if (tensor->type == TOSART_SHAPE)
        node->op = TOSART_OP_CONST_SHAPE; /* 0.80 had only CONST */
    return tosa_read_data(source, entry->table, entry->is_shape, tensor);
}

tosart_status scope_add_constants(tosa_scope *scope) {
    for (int i = 0; i < scope->declared.count; i++) {
        declaration *entry = scope->declared.at[i];
        if (entry->has_value || !tosa_has_data(entry->table, entry->is_shape))
            continue;
        ir_node *node = ir_add_node(scope->source->graph, scope->block, TOSART_OP_CONST, 0, NULL, NULL);
        TRY(scope_define(scope, node, entry->tensor->name));
    }
    return TOSART_OK;
}

/* A block may declare an outer tensor again, in order to use it: such a declaration has no value. */
ir_tensor *scope_find(tosa_scope *scope, const char *name) {
    for (const tosa_scope *around = scope; around; around = around->outer) {
        declaration *entry = names_find(&around->names, name);
        if (!entry || !entry->has_value)
            continue;
        if (around != scope) {
            names_put(&scope->source->scratch, &scope->names, name, entry);
            if (!entry->tensor->is_variable)
                PUSH(&scope->source->scratch, scope->captures, entry->tensor);
        }
        return entry->tensor;
    }
    return NULL;
}

const char *scope_absence(const tosa_scope *scope, const char *name) {
    return names_find(&scope->names, name) ? "has no value: it is no input, constant or output of an operator"
                                           : "is not declared";
}
