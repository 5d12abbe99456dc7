/* Runs the kernels of one step by themselves, on made-up data. */
#pragma once

#include "backends/opencl/compiler.h"
#include "backends/opencl/launch.h"

/* What the trials of one program share. */
typedef struct workbench {
    arena *scratch;
    compiler compiler;
    constant_store constants;
    command_queue *queue;
    launch_memory on_device; /* the current trial's */
} workbench;

typedef struct trial {
    workbench *bench;
    const kernel_task *task;
    arena *memory; /* release it to end the trial */
    bool has_buffers;
    /* The buffer that the step writes: as it was before, and as the first entrant left it. */
    cl_mem output;
    tosart_type type;
    size_t bytes;
    void *before, *known;
} trial;

typedef struct entrant {
    arena *memory;
    tiling tiles;
    compiled_kernel *built;
    kernel_launch launch;
    cl_kernel kernel;
    double seconds; /* its best time in the latest race */
} entrant;

/* An arena that is released with `parent`, unless it is released before. */
arena *arena_child(arena *parent);

trial trial_begin(workbench *bench, const kernel_task *task);
/* Builds and runs a kernel. TOSART_MISMATCH if its result is not the first entrant's. Any other failure is the driver's
 * refusal of this kernel, unless queue_has_failed. */
tosart_status trial_enter(trial *t, const tiling *tiles, entrant *entered, tosart_error *error);
/* Enters the tiling or, for as long as the driver refuses, one of half its size. `refusal` gets the first. */
tosart_status trial_enter_within(trial *t, tiling tiles, entrant *entered, tosart_error *refusal, tosart_error *error);
/* Times the entrants in runs that take turns. */
tosart_status trial_race(trial *t, entrant *entrants, int count, tosart_error *error);
void entrant_drop(entrant *loser);
