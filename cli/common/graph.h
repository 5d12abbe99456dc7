/* Small questions about a model's description. */
#ifndef CLI_GRAPH_H
#define CLI_GRAPH_H

#include <tosart/graph.h>

/* Exits on failure. */
const tosart_graph *describe_model(const tosart_model *model);
const tosart_block *entry_block(const tosart_graph *graph);
bool is_constant_op(tosart_op op);

#endif
