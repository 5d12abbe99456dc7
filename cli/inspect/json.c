#include "common/json.h"

#include "inspect/inspect.h"

#include <stdlib.h>

static json_t *attribute_json(const tosart_attribute *attribute) {
    switch (attribute->kind) {
    case TOSART_ATTRIBUTE_INT:
        return json_integer(attribute->integer);
    case TOSART_ATTRIBUTE_BOOL:
        return json_boolean(attribute->integer);
    case TOSART_ATTRIBUTE_REAL:
        return json_finite(attribute->real);
    case TOSART_ATTRIBUTE_INTS: {
        json_t *list = json_array();
        for (size_t i = 0; i < attribute->count; i++)
            json_array_append_new(list, json_integer(attribute->ints[i]));
        return list;
    }
    case TOSART_ATTRIBUTE_BYTES: {
        char *hex = hex_text(attribute->bytes, attribute->count);
        json_t *text = json_string(hex);
        free(hex);
        return text;
    }
    default:
        return attribute->text ? json_text(attribute->text) : json_null();
    }
}

static json_t *names_json(const char *const *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(names[i]));
    return list;
}

static json_t *operator_json(const tosart_operator *op) {
    json_t *attributes = json_object();
    for (size_t i = 0; i < op->attribute_count; i++)
        json_object_set_new(attributes, op->attributes[i].name, attribute_json(&op->attributes[i]));
    return json_pack("{ss so so so so*}", "op", tosart_op_name(op->op), "inputs",
                     names_json(op->inputs, op->input_count), "outputs", names_json(op->outputs, op->output_count),
                     "attributes", attributes, "location",
                     op->location && *op->location ? json_text(op->location) : NULL);
}

static json_t *tensors_json(const tosart_block *block, bool only_variables) {
    json_t *list = json_array();
    for (size_t i = 0; i < block->tensor_count; i++) {
        if (block->tensors[i].is_variable || !only_variables)
            json_array_append_new(list, json_tensor(&block->tensors[i].info));
    }
    return list;
}

static json_t *block_json(const tosart_region *region, const tosart_block *block) {
    json_t *operators = json_array();
    for (size_t i = 0; i < block->operator_count; i++)
        json_array_append_new(operators, operator_json(&block->operators[i]));
    return json_pack("{so so so so so so}", "region", json_text(region->name), "name", json_text(block->name), "inputs",
                     names_json(block->inputs, block->input_count), "outputs",
                     names_json(block->outputs, block->output_count), "tensors", tensors_json(block, false),
                     "operators", operators);
}

static json_t *blocks_json(const tosart_graph *graph) {
    json_t *list = json_array();
    for (size_t i = 0; i < graph->region_count; i++) {
        for (size_t j = 0; j < graph->regions[i].block_count; j++)
            json_array_append_new(list, block_json(&graph->regions[i], &graph->regions[i].blocks[j]));
    }
    return list;
}

static json_t *interface_json(const tosart_model *model, tosart_tensor_info (*get)(const tosart_model *, size_t)) {
    json_t *list = json_array();
    for (tosart_tensor_info tensor; (tensor = get(model, json_array_size(list))).name;)
        json_array_append_new(list, json_tensor(&tensor));
    return list;
}

static json_t *uses_json(const inspection *model) {
    json_t *uses = json_object();
    for (tosart_op op = 0; op < TOSART_OP_COUNT; op++) {
        if (model->uses[op])
            json_object_set_new(uses, tosart_op_name(op), json_integer((json_int_t)model->uses[op]));
    }
    return uses;
}

static json_t *weight_json(const weight_count *count) {
    return json_pack("{sI sI sI}", "tensors", (json_int_t)count->tensors, "elements", (json_int_t)count->elements,
                     "bytes", (json_int_t)count->bytes);
}

static json_t *weights_json(const inspection *model) {
    json_t *weights = weight_json(&model->weights), *types = json_object();
    for (tosart_type type = 0; type < TYPE_SLOTS; type++) {
        if (model->weights_by_type[type].tensors)
            json_object_set_new(types, tosart_type_name(type), weight_json(&model->weights_by_type[type]));
    }
    json_object_set_new(weights, "types", types);
    return weights;
}

void inspect_as_json(const inspection *model) {
    print_json(json_pack("{so ss so so so so so so}", "model", json_text(model->path), "version",
                         tosart_model_version(model->model), "inputs", interface_json(model->model, tosart_model_input),
                         "outputs", interface_json(model->model, tosart_model_output), "variables",
                         tensors_json(entry_block(model->graph), true), "operators", uses_json(model), "weights",
                         weights_json(model), "blocks", blocks_json(model->graph)));
}
