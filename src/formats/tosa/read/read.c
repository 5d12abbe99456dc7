/* Reads a file's regions and blocks, following control flow from the entry block. */
#include "formats/tosa/read/read.h"

#include <string.h>

#include "base/numbers.h"
#include "formats/tosa/legacy/lift.h"
#include "formats/tosa/read/scope.h"
#include "ir/order.h"

typedef struct block_entry {
    tosa_scope scope;
    fb_table table;
    const name_map *siblings; /* the blocks of its region */
    hidden_input_list hidden;
    int height; /* levels of control flow within it */
    enum { UNREAD, READING, READ } state;
} block_entry;

typedef struct loader {
    tosa_source source;
    const char *chosen_version;
    LIST(block_entry *) blocks;
    name_map regions; /* to the first block of each */
    name_map variables;
    node_order order;
    int64_t operator_count;
} loader;

static tosart_status read_block(loader *load, block_entry *entry, tosa_scope *outer, int depth);

static tosart_status read_op_number(const tosa_source *source, fb_table table, tosart_op *op) {
    uint32_t number = (uint32_t)fb_int32(table, OPERATOR_OP, 0);
    if (source->release < TOSA_1_0)
        *op = old_op(number);
    else
        *op = number < TOSART_OP_COUNT ? (tosart_op)number : TOSART_OP_UNKNOWN;
    if (!number)
        return fail(source->error, TOSART_INVALID_GRAPH, "an operator is UNKNOWN");
    if (!*op)
        return fail(source->error, TOSART_UNSUPPORTED,
                    "has operator number %u, which is newer than TOSA %s as we know it", number,
                    source->graph->version);
    return TOSART_OK;
}

static tosart_status read_outputs(tosa_scope *scope, fb_table table, ir_node **node) {
    tosart_op op;
    TRY(read_op_number(scope->source, table, &op));
    *node = ir_add_node(scope->source->graph, NULL, op, 0, NULL, NULL);
    /* In the oldest files this slot is the tag of OLD_OPERATOR_QUANT_INFO. */
    int slot = scope->source->release < TOSA_1_0 ? -1 : OPERATOR_LOCATION;
    const char *location = fb_string(fb_child(table, slot), LOCATION_TEXT);
    (*node)->location = location && *location ? location : NULL;
    fb_vector outputs = fb_vector_of(table, OPERATOR_OUTPUTS, 4);
    for (int i = 0; i < outputs.count; i++)
        TRY(scope_define(scope, *node, fb_string_at(outputs, i)));
    return TOSART_OK;
}

/* A block that two operators share was read for the first: the second must see the same outer tensors. */
static tosart_status capture(tosa_scope *scope, const ir_node *node, const tosa_scope *inner, hidden_inputs *hidden) {
    for (int i = 0; i < inner->captures.count; i++) {
        ir_tensor *tensor = inner->captures.at[i];
        if (!fb_spend(&scope->source->reader, sizeof tensor + strlen(tensor->name)))
            return TOSART_LIMIT;
        if (scope_find(scope, tensor->name) != tensor)
            return ir_fail(scope->source->error, TOSART_INVALID_GRAPH, node,
                           "its block '%s' uses '%s', a tensor of a block that is not around it", inner->block->name,
                           tensor->name);
        PUSH(&scope->source->scratch, hidden->tensors, tensor);
    }
    return TOSART_OK;
}

/* Both control-flow operators have always had the names of their two blocks in slots 0 and 1. */
static tosart_status read_inner_blocks(loader *load, block_entry *entry, fb_table table, ir_node *node, int depth) {
    tosa_source *source = &load->source;
    int max_nesting = source->graph->limits.max_nesting;
    hidden_inputs hidden = {.node = entry->scope.block->nodes.count - 1};
    for (int slot = 0; slot < COUNT_OF(node->attrs.blocks); slot++) {
        const char *name = tosa_text(fb_child(table, OPERATOR_ATTRIBUTE), slot);
        block_entry *inner = names_find(&load->regions, name);
        inner = inner ? inner : names_find(entry->siblings, name);
        if (!inner || inner->state == READING)
            return ir_fail(source->error, TOSART_INVALID_GRAPH, node, "names '%s', which %s", name,
                           inner ? "it is itself a part of" : "is neither a region nor a block of this region");
        if (depth + inner->height >= max_nesting)
            return ir_fail(source->error, TOSART_LIMIT, node, "is nested past the limit of %d levels (max_nesting)",
                           max_nesting);
        if (inner->state == UNREAD)
            TRY(read_block(load, inner, &entry->scope, depth + 1));
        TRY(capture(&entry->scope, node, &inner->scope, &hidden));
        entry->height = (int)max64(entry->height, inner->height + 1);
        node->attrs.blocks[slot] = inner->scope.block;
    }
    PUSH(&source->scratch, entry->hidden, hidden);
    return TOSART_OK;
}

static tosart_status read_node(loader *load, block_entry *entry, fb_table table, ir_node *node, int depth) {
    tosa_source *source = &load->source;
    if (tosa_is_constant_op(node->op) && !node->outputs.count && fb_vector_of(table, OPERATOR_OUTPUTS, 4).count)
        return TOSART_OK; /* it named an input of the block */
    fb_vector inputs = fb_vector_of(table, OPERATOR_INPUTS, 4);
    for (int i = 0; i < inputs.count; i++) {
        const char *name = fb_string_at(inputs, i);
        ir_tensor *input = scope_find(&entry->scope, name);
        if (!input)
            return ir_fail(source->error, TOSART_INVALID_GRAPH, node, "its input '%s' %s", name,
                           scope_absence(&entry->scope, name));
        PUSH(&source->graph->memory, node->inputs, input);
    }
    if (source->release < TOSA_1_0) {
        TRY(lift_node(source, entry->scope.block, table, node));
    } else {
        TRY(tosa_read_attributes(source, table, node));
        PUSH(&source->graph->memory, entry->scope.block->nodes, node);
    }
    return ir_op(node->op)->attributes & ATTR_BLOCKS ? read_inner_blocks(load, entry, table, node, depth) : TOSART_OK;
}

/* Operators may come in any order, so all outputs are known before any input is looked up. */
static tosart_status read_nodes(loader *load, block_entry *entry, int depth) {
    tosa_source *source = &load->source;
    fb_vector tables = fb_vector_of(entry->table, BLOCK_OPERATORS, 4);
    load->operator_count += tables.count;
    if (load->operator_count > source->graph->limits.max_operators)
        return fail(source->error, TOSART_LIMIT, "has more operators than the limit of %lld (max_operators)",
                    (long long)source->graph->limits.max_operators);
    ir_node **nodes = NEW_ARRAY(&source->scratch, ir_node *, tables.count);
    for (int i = 0; i < tables.count; i++)
        TRY(read_outputs(&entry->scope, fb_table_at(tables, i), &nodes[i]));
    TRY(scope_add_constants(&entry->scope));
    for (int i = 0; i < tables.count; i++)
        TRY(read_node(load, entry, fb_table_at(tables, i), nodes[i], depth));
    return order_nodes(&load->order, source->graph, entry->scope.block, entry->hidden, source->error);
}

static tosart_status read_contents(loader *load, block_entry *entry, int depth) {
    tosa_scope *scope = &entry->scope;
    TRY(scope_declare(scope, entry->table));
    TRY(read_nodes(load, entry, depth));
    fb_vector outputs = fb_vector_of(entry->table, BLOCK_OUTPUTS, 4);
    for (int i = 0; i < outputs.count; i++) {
        const char *name = fb_string_at(outputs, i);
        ir_tensor *output = scope_find(scope, name);
        if (!output)
            return fail(load->source.error, TOSART_INVALID_GRAPH, "the block's output '%s' %s", name,
                        scope_absence(scope, name));
        PUSH(&load->source.graph->memory, scope->block->outputs, output);
    }
    return fb_status(&load->source.reader, load->source.error);
}

static tosart_status read_block(loader *load, block_entry *entry, tosa_scope *outer, int depth) {
    entry->scope.outer = outer;
    entry->state = READING;
    tosart_status status = read_contents(load, entry, depth);
    entry->state = READ;
    /* Too deep a path would push the cause out of the message. */
    if (!outer || status == TOSART_LIMIT)
        return status;
    return within(load->source.error, status, "block '%s'", entry->scope.block->name);
}

static tosart_status list_region(loader *load, const char *region, fb_vector tables) {
    tosa_source *source = &load->source;
    name_map *siblings = NEW(&source->scratch, name_map);
    bool is_first = !load->blocks.count;
    for (int i = 0; i < tables.count; i++) {
        block_entry *entry = NEW(&source->scratch, block_entry);
        *entry = (block_entry){.table = fb_table_at(tables, i), .siblings = siblings};
        ir_block *block = ir_add_block(source->graph, region, tosa_text(entry->table, BLOCK_NAME));
        entry->scope = (tosa_scope){.source = source, .block = block, .variables = &load->variables};
        if (!i && names_put(&source->scratch, &load->regions, region, entry))
            return fail(source->error, TOSART_INVALID_GRAPH, "two regions are named '%s'", region);
        if (names_put(&source->scratch, siblings, block->name, entry))
            return fail(source->error, TOSART_INVALID_GRAPH, "two blocks of region '%s' are named '%s'", region,
                        block->name);
        if (is_first && !strcmp(block->name, "main"))
            source->graph->main = block;
        PUSH(&source->scratch, load->blocks, entry);
    }
    return TOSART_OK;
}

static tosart_status list_blocks(loader *load) {
    fb_vector children = fb_vector_of(load->source.root, ROOT_REGIONS, 4);
    if (load->source.release < TOSA_0_60)
        return list_region(load, "main", children);
    for (int i = 0; i < children.count; i++) {
        fb_table region = fb_table_at(children, i);
        TRY(list_region(load, tosa_text(region, REGION_NAME), fb_vector_of(region, REGION_BLOCKS, 4)));
    }
    return TOSART_OK;
}

static tosart_status read_graph(void *argument, tosart_error *error) {
    loader *load = argument;
    load->source.root = fb_root(&load->source.reader);
    TRY(tosa_identify(&load->source, load->chosen_version));
    load->source.graph->is_lifted = load->source.release < TOSA_1_0;
    TRY(list_blocks(load));
    if (!load->source.graph->main)
        return fail(error, TOSART_INVALID_GRAPH, "has no block named 'main' in its first region");
    block_entry *main_entry = names_find(load->blocks.at[0]->siblings, "main");
    TRY(read_block(load, main_entry, NULL, 0));
    /* Blocks that nothing runs are kept, so that saving loses nothing. */
    for (int i = 0; i < load->blocks.count; i++)
        if (load->blocks.at[i]->state == UNREAD)
            TRY(read_block(load, load->blocks.at[i], &main_entry->scope, 0));
    return TOSART_OK;
}

tosart_status tosa_read(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                        tosart_error *error) {
    (void)source;
    if (options->signature)
        return fail(error, TOSART_INVALID_ARGUMENT, "has no signature '%s': a TOSA file has none", options->signature);
    loader load = {.source = {.graph = graph, .file = file, .error = error}, .chosen_version = options->tosa_version};
    load.source.scratch.limit = graph->memory.limit;
    load.order.memory = &load.source.scratch;
    TRY(tosa_open(load.source.file, &load.source.reader, error));
    tosart_status status = arena_guard(read_graph, &load, error);
    arena_release(&load.source.scratch);
    /* Damage reads as absence, which may have caused another complaint first. */
    TRY(fb_status(&load.source.reader, error));
    return status;
}
