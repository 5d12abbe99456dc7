#include "common/graph.h"

#include "common/report.h"

#include <string.h>

const tosart_graph *describe_model(const tosart_model *model) {
    const tosart_graph *graph = NULL;
    tosart_error error;
    or_exit(tosart_model_describe(model, &graph, &error), &error);
    return graph;
}

const tosart_block *entry_block(const tosart_graph *graph) {
    const tosart_region *region = &graph->regions[0];
    for (size_t i = 0; i < region->block_count; i++) {
        if (strcmp(region->blocks[i].name, "main") == 0)
            return &region->blocks[i];
    }
    return &region->blocks[0];
}

bool is_constant_op(tosart_op op) {
    return op == TOSART_OP_CONST || op == TOSART_OP_CONST_SHAPE;
}

bool is_tflite(const tosart_model *model) {
    return strcmp(tosart_model_format(model), "tflite") == 0;
}

tosart_encoding *find_encodings(const tosart_model *model, const tosart_tensor_info *tensors, size_t count) {
    tosart_encoding *encodings = allocate(count, sizeof *encodings);
    tosart_error error;
    or_exit(tosart_model_encodings(model, tensors, count, encodings, &error), &error);
    return encodings;
}

float *dequantize(const tosart_encoding *encoding, const void *elements, size_t count) {
    float *values = allocate(count, sizeof *values);
    tosart_error error;
    or_exit(tosart_dequantize(encoding, elements, count, values, &error), &error);
    return values;
}
