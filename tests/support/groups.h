/* Grouped convolutions, as exporters spell them. */
#pragma once

#include "support/graph.h"

/* The first `channels` of an image. */
ir_tensor *graph_first_group(test_graph *g, ir_tensor *image, int64_t channels);
/* `result` comes from `first` by a chain of first inputs. Repeats that chain, with other weights, for the groups that
 * follow `first`, and concatenates all `count`. With `spoil`, the last group differs from the others in some detail. */
ir_tensor *graph_repeat_group(test_graph *g, ir_tensor *first, ir_tensor *result, int count, bool spoil);
