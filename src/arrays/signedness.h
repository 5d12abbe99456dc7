/* Which int8 and int16 tensors hold unsigned values. In TOSA 1.0 only RESCALE's attributes tell. */
#pragma once

#include "ir/graph.h"

/* By tensor id. The graph need not be verified. */
bool *find_unsigned_tensors(arena *memory, const ir_graph *graph);
