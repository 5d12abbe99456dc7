/* Graphs in FlatBuffers' JSON form, which flatc compiles. */
#ifndef CLI_REFERENCE_MODEL_JSON_GRAPH_H
#define CLI_REFERENCE_MODEL_JSON_GRAPH_H

#include "common/file.h"

/* The graph as a .tosa file. Exits on failure. */
file_bytes compile_json_graph(const char *path, const char *schema_path);

#endif
