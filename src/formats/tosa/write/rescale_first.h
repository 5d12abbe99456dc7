#pragma once

#include "ir/graph.h"

/* An old FULLY_CONNECTED of int16 is lifted to a CONV2D and a RESHAPE of int48, which no release allows. This moves
 * each such RESHAPE after the RESCALE that uses it. `graph` is from make_blocks_standalone. */
void rescale_before_reshaping(ir_graph *graph);
