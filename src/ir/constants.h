/* Where constants live, and how the programs of one model recognise the same one. */
#pragma once

#include "base/file.h"
#include "base/store.h"
#include "ir/graph.h"

/* For the graph that a model keeps: gives it its store, and marks its constants as lasting. If it was read from
 * `file`, which may be NULL, its text and small constants are copied out, so that only weights can change with it. */
void ir_settle(ir_graph *graph, const file_mapping *file);

/* Adds what names a constant's bytes in every program of its model: their address if they last, or else the bytes
 * themselves if they are few. Returns false if neither will do, or if it is a shape that may follow the inputs'.
 * Store only what depends on some lasting constant, or the store would grow with every new shape. */
bool ir_add_constant_to_key(arena *memory, store_key *key, const ir_tensor *constant);
