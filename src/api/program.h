/* What a tosart_program and a tosart_context hold. */
#pragma once

#include <tosart/context.h>

#include "api/model.h"
#include "backends/registry.h"

struct tosart_program {
    atomic_int references;
    tosart_model *model;
    ir_graph graph;           /* optimised; its arena holds all of the program but this structure */
    const ir_graph *original; /* before any pass: what interfaces describe, and what checks run */
    const backend *device;
    backend_program prepared;
};

struct tosart_context {
    tosart_program *program;
    arena memory;
    void *state; /* the device's */
    atomic_bool cancelled;
};

typedef tosart_status context_runner(tosart_context *context, const backend_run *run, tosart_error *error);
context_runner context_run;
/* Checks the caller's buffers, calls `runner`, and puts the model's name before any message. */
tosart_status context_execute(tosart_context *context, context_runner *runner, backend_run run, tosart_error *error);
