/* Giving a kernel its arguments, and running it. */
#pragma once

#include "backends/opencl/queue.h"
#include "backends/opencl/source.h"

typedef struct launch_argument {
    operand_kind kind;
    cl_mem fixed; /* the kernel's own data, or a constant; else NULL */
    int buffer;
} launch_argument;

/* All that the contexts of a program share for one step. Sizes are for one sample. */
typedef struct kernel_launch {
    const opencl_device *device;
    cl_program program;
    LIST(launch_argument) arguments;
    size_t global[2], local[2];
    double operations;
    size_t mark_bytes;
    const char *action; /* for messages */
} kernel_launch;

/* What each context has of its own. Each buffer holds one sample's after another's. */
typedef struct launch_memory {
    cl_mem *buffers; /* by buffer of the plan */
    cl_mem fault;    /* a plan_fault, and room for a launch's marks */
} launch_memory;

/* The plan's constants on the device, each copied when a kernel first needs it. */
typedef struct constant_store {
    arena *owner;
    cl_mem *of_buffer;
    size_t bytes;
} constant_store;

/* Packs and uploads the source's own data, which `owner` then holds, with the program. */
tosart_status launch_create(const kernel_source *source, cl_program program, constant_store *constants, arena *owner,
                            kernel_launch *launch, tosart_error *error);
/* Fails if the kernel, as the driver built it, cannot have work-groups of the launch's size. */
tosart_status launch_bind(const kernel_launch *launch, const launch_memory *memory, arena *owner, cl_kernel *kernel,
                          tosart_error *error);
/* The samples are the grid's third dimension. With `seconds`, waits for the kernel and gives its time on the device. */
tosart_status launch_run(const kernel_launch *launch, cl_kernel kernel, const launch_memory *memory, size_t samples,
                         command_queue *queue, double *seconds, tosart_error *error);
