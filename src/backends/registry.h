/* The back ends, and the names by which users choose their devices. */
#pragma once

#include "backends/backend.h"

/* It takes the graph as it is, and each node of the entry block is a step. */
extern const backend reference_backend;

/* Finds what "cpu", "opencl:1" and the like name, and leaves it unopened. NULL names the default. */
tosart_status backend_find(const char *name, const backend **found, size_t *index, tosart_error *error);
