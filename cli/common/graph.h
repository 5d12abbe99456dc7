/* Small questions about a model's description. These functions exit on failure. */
#ifndef CLI_GRAPH_H
#define CLI_GRAPH_H

#include <tosart/arrays.h>
#include <tosart/graph.h>

const tosart_graph *describe_model(const tosart_model *model);
const tosart_block *entry_block(const tosart_graph *graph);
bool is_constant_op(tosart_op op);
bool is_tflite(const tosart_model *model);

/* The caller frees what these return. */
tosart_encoding *find_encodings(const tosart_model *model, const tosart_tensor_info *tensors, size_t count);
float *dequantize(const tosart_encoding *encoding, const void *elements, size_t count);

#endif
