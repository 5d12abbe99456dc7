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
    case TOSART_ATTRIBUTE_ENUM:
    case TOSART_ATTRIBUTE_TEXT:
    case TOSART_ATTRIBUTE_BLOCK:
        break;
    }
    return attribute->text ? json_text(attribute->text) : json_null();
}

static json_t *operator_json(const tosart_operator *op) {
    json_t *attributes = json_object();
    for (size_t i = 0; i < op->attribute_count; i++)
        json_object_set_new(attributes, op->attributes[i].name, attribute_json(&op->attributes[i]));
    json_t *entry = json_object();
    json_object_set_new(entry, "op", json_string(tosart_op_name(op->op)));
    json_object_set_new(entry, "inputs", json_texts(op->inputs, op->input_count));
    json_object_set_new(entry, "outputs", json_texts(op->outputs, op->output_count));
    json_object_set_new(entry, "attributes", attributes);
    json_add_location(entry, op->location);
    return entry;
}

static json_t *tensor_json(const inspection *model, const tosart_tensor_info *tensor) {
    tosart_encoding encoding = encoding_of(model, tensor);
    return json_encoded_tensor(tensor, &encoding);
}

static json_t *tensors_json(const inspection *model, const tosart_block *block, bool only_variables) {
    json_t *list = json_array();
    for (size_t i = 0; i < block->tensor_count; i++) {
        if (block->tensors[i].is_variable || !only_variables)
            json_array_append_new(list, tensor_json(model, &block->tensors[i].info));
    }
    return list;
}

static json_t *block_json(const inspection *model, const tosart_region *region, const tosart_block *block) {
    json_t *operators = json_array(), *entry = json_object();
    for (size_t i = 0; i < block->operator_count; i++)
        json_array_append_new(operators, operator_json(&block->operators[i]));
    json_object_set_new(entry, "region", json_text(region->name));
    json_object_set_new(entry, "name", json_text(block->name));
    json_object_set_new(entry, "inputs", json_texts(block->inputs, block->input_count));
    json_object_set_new(entry, "outputs", json_texts(block->outputs, block->output_count));
    json_object_set_new(entry, "tensors", tensors_json(model, block, false));
    json_object_set_new(entry, "operators", operators);
    return entry;
}

static json_t *blocks_json(const inspection *model) {
    json_t *list = json_array();
    for (size_t i = 0; i < model->graph->region_count; i++) {
        const tosart_region *region = &model->graph->regions[i];
        for (size_t j = 0; j < region->block_count; j++)
            json_array_append_new(list, block_json(model, region, &region->blocks[j]));
    }
    return list;
}

static json_t *interface_json(const inspection *model, tosart_tensor_info (*get)(const tosart_model *, size_t)) {
    json_t *list = json_array();
    for (size_t i = 0; get(model->model, i).name; i++) {
        tosart_tensor_info tensor = get(model->model, i);
        json_array_append_new(list, tensor_json(model, &tensor));
    }
    return list;
}

static json_t *signature_names_json(const tosart_signature_tensor *tensors, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(tensors[i].name));
    return list;
}

static json_t *signatures_json(const tosart_model *model) {
    json_t *list = json_array();
    for (size_t i = 0; i < tosart_model_signature_count(model); i++) {
        const tosart_signature *signature = tosart_model_signature(model, i);
        json_t *entry = json_object();
        json_object_set_new(entry, "name", json_text(signature->name));
        json_object_set_new(entry, "inputs", signature_names_json(signature->inputs, signature->input_count));
        json_object_set_new(entry, "outputs", signature_names_json(signature->outputs, signature->output_count));
        json_array_append_new(list, entry);
    }
    return list;
}

/* In the file's own order, weights included. */
static json_t *file_tensors_json(const tosart_model *model) {
    json_t *list = json_array();
    for (size_t i = 0; i < tosart_model_file_tensor_count(model); i++) {
        const tosart_file_tensor *tensor = tosart_model_file_tensor(model, i);
        json_t *entry = json_encoded_tensor(
            &tensor->info, &(tosart_encoding){.type = tensor->info.type, .quantization = tensor->quantization});
        json_object_set_new(entry, "file_type", json_text(tensor->file_type));
        json_object_set_new(entry, "constant", json_boolean(tensor->is_constant));
        json_array_append_new(list, entry);
    }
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
    json_t *root = json_object();
    json_object_set_new(root, "model", json_text(model->path));
    json_object_set_new(root, "format", json_string(tosart_model_format(model->model)));
    json_object_set_new(root, "version", json_string(tosart_model_version(model->model)));
    json_object_set_new(root, "inputs", interface_json(model, tosart_model_input));
    json_object_set_new(root, "outputs", interface_json(model, tosart_model_output));
    json_object_set_new(root, "variables", tensors_json(model, entry_block(model->graph), true));
    if (is_tflite(model->model)) {
        json_object_set_new(root, "signatures", signatures_json(model->model));
        json_object_set_new(root, "file_tensors", file_tensors_json(model->model));
    }
    json_object_set_new(root, "operators", uses_json(model));
    json_object_set_new(root, "weights", weights_json(model));
    json_object_set_new(root, "blocks", blocks_json(model));
    print_json(root);
}
