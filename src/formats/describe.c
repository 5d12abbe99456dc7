#include "formats/describe.h"

#include <string.h>

#include "formats/tosa/fields.h"

typedef struct describer {
    arena *memory;
    const ir_graph *graph;
    tosart_block *blocks;          /* by id */
    const tosart_tensor **tensors; /* by id */
} describer;

static bool starts_region(const ir_graph *graph, int block) {
    const char *region = graph->blocks.at[block]->region;
    const char *previous = block ? graph->blocks.at[block - 1]->region : NULL;
    return !previous || (previous != region && strcmp(previous, region) != 0);
}

static tosart_attribute describe_bound(const ir_node *node, const ir_scalar *bound) {
    if (node->outputs.count && type_is_float(node->outputs.at[0]->type))
        return (tosart_attribute){.kind = TOSART_ATTRIBUTE_REAL, .real = bound->f};
    return (tosart_attribute){.kind = TOSART_ATTRIBUTE_INT, .integer = bound->i};
}

static tosart_attribute describe_field(const describer *from, const ir_node *node, const tosa_field *field) {
    const void *member = (const char *)&node->attrs + field->offset;
    tosart_attribute attribute = {.kind = tosa_attribute_kind(field)};
    const ir_block *block;
    int32_t number;
    switch (field->kind) {
    case FIELD_INT:
    case FIELD_ENUM:
    case FIELD_TYPE:
        memcpy(&number, member, sizeof number);
        attribute.integer = number;
        if (field->kind != FIELD_INT)
            attribute.text = tosa_value_name(field, tosa_value_name(field, number) ? number : 0);
        break;
    case FIELD_BOOL:
        attribute.integer = *(const bool *)member;
        break;
    case FIELD_BOUND:
        attribute = describe_bound(node, member);
        break;
    case FIELD_INTS:
        attribute.ints = ((const ir_ints *)member)->at;
        attribute.count = (size_t)((const ir_ints *)member)->count;
        break;
    case FIELD_TEXT:
        attribute.text = *(const char *const *)member;
        break;
    case FIELD_BYTES:
        attribute.bytes = node->attrs.implementation_attrs;
        attribute.count = node->attrs.implementation_bytes;
        break;
    case FIELD_BLOCK:
        block = *(ir_block *const *)member;
        attribute.text = starts_region(from->graph, block->id) ? block->region : block->name;
        attribute.block = &from->blocks[block->id];
        break;
    }
    attribute.name = field->name;
    return attribute;
}

static const char *const *list_names(const describer *from, ir_tensors tensors) {
    const char **names = NEW_ARRAY(from->memory, const char *, tensors.count);
    for (int i = 0; i < tensors.count; i++)
        names[i] = tensors.at[i]->name;
    return names;
}

static const tosart_tensor *const *list_tensors(const describer *from, ir_tensors tensors) {
    const tosart_tensor **described = NEW_ARRAY(from->memory, const tosart_tensor *, tensors.count);
    for (int i = 0; i < tensors.count; i++)
        described[i] = from->tensors[tensors.at[i]->id];
    return described;
}

static tosart_operator describe_node(const describer *from, const ir_node *node) {
    tosa_fields fields = tosa_fields_of(node->op);
    tosart_attribute *attributes = NEW_ARRAY(from->memory, tosart_attribute, fields.count);
    for (int i = 0; i < fields.count; i++)
        attributes[i] = describe_field(from, node, fields.at[i]);
    return (tosart_operator){
        .op = node->op,
        .inputs = list_names(from, node->inputs),
        .outputs = list_names(from, node->outputs),
        .input_count = (size_t)node->inputs.count,
        .output_count = (size_t)node->outputs.count,
        .attributes = attributes,
        .attribute_count = (size_t)fields.count,
        .location = node->location,
        .input_tensors = list_tensors(from, node->inputs),
        .output_tensors = list_tensors(from, node->outputs),
    };
}

static tosart_block describe_declarations(const describer *from, const ir_block *block) {
    tosart_tensor *tensors = NEW_ARRAY(from->memory, tosart_tensor, block->tensors.count);
    for (int i = 0; i < block->tensors.count; i++) {
        const ir_tensor *tensor = block->tensors.at[i];
        tensors[i] = (tosart_tensor){.info = ir_describe(tensor),
                                     .data = tensor->data,
                                     .is_variable = tensor->is_variable,
                                     .variable_name = tensor->variable_name};
        if (!from->tensors[tensor->id])
            from->tensors[tensor->id] = &tensors[i];
    }
    return (tosart_block){
        .name = block->name,
        .tensors = tensors,
        .tensor_count = (size_t)block->tensors.count,
        .inputs = list_names(from, block->inputs),
        .outputs = list_names(from, block->outputs),
        .input_count = (size_t)block->inputs.count,
        .output_count = (size_t)block->outputs.count,
    };
}

tosart_graph describe_graph(arena *memory, const ir_graph *graph) {
    describer from = {memory, graph, NEW_ARRAY(memory, tosart_block, graph->blocks.count),
                      NEW_ARRAY(memory, const tosart_tensor *, graph->tensors.count)};
    LIST(tosart_region) regions = {0};
    for (int i = 0; i < graph->blocks.count; i++) {
        from.blocks[i] = describe_declarations(&from, graph->blocks.at[i]);
        if (starts_region(graph, i))
            PUSH(memory, regions, (tosart_region){.name = graph->blocks.at[i]->region, .blocks = &from.blocks[i]});
        regions.at[regions.count - 1].block_count++;
    }
    for (int i = 0; i < graph->blocks.count; i++) {
        ir_nodes nodes = graph->blocks.at[i]->nodes;
        tosart_operator *operators = NEW_ARRAY(memory, tosart_operator, nodes.count);
        for (int j = 0; j < nodes.count; j++)
            operators[j] = describe_node(&from, nodes.at[j]);
        from.blocks[i].operators = operators;
        from.blocks[i].operator_count = (size_t)nodes.count;
    }
    return (tosart_graph){.version = graph->version, .regions = regions.at, .region_count = (size_t)regions.count};
}
