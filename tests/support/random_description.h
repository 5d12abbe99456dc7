/* Random graphs that a file can hold, with any operator, attribute and type. They need not be valid TOSA. */
#pragma once

#include <tosart/graph.h>

#include "base/arena.h"
#include "support/random.h"

/* Each field is filled in as tosart_model_describe would, but for those that building ignores. */
tosart_graph random_description(arena *memory, random_source *random);
