/* Runs the kernels of one step by themselves, on made-up data. */
#pragma once

#include "backends/opencl/compiler.h"
#include "backends/opencl/launch.h"

/* What the trials of one program share. */
typedef struct workbench {
    arena *scratch;
    compiler compiler;
    constant_store constants;
    cl_command_queue queue;
    cl_mem *buffers; /* by buffer of the plan: the current trial's */
} workbench;

typedef struct trial {
    workbench *bench;
    const kernel_task *task;
    arena *memory; /* release it to end the trial */
    /* The buffer that the step writes: as it was before, and as the first entrant left it. */
    cl_mem output;
    tosart_type type;
    size_t bytes;
    void *before, *known;
} trial;

typedef struct entrant {
    arena *memory; /* release it when the entrant is out */
    tiling tiles;
    compiled_kernel *built;
    kernel_launch launch;
    cl_kernel kernel;
} entrant;

/* An arena that is released with `parent`, unless it is released before. */
arena *arena_child(arena *parent);

trial trial_begin(workbench *bench, const kernel_task *task);
/* Builds and runs a kernel. TOSART_MISMATCH if its result is not the first entrant's. */
tosart_status trial_enter(trial *t, const tiling *tiles, entrant *entered, tosart_error *error);
/* Each entrant's best time, from runs that take turns. */
tosart_status trial_race(trial *t, const entrant *entrants, int count, double *seconds, tosart_error *error);
