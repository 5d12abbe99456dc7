/* Giving a kernel its arguments, and running it. */
#pragma once

#include "backends/opencl/source.h"

typedef struct launch_argument {
    cl_mem fixed; /* or NULL, for the context's copy of `buffer` */
    int buffer;
    int32_t offset;
} launch_argument;

/* All that the contexts of a program share for one step. */
typedef struct kernel_launch {
    cl_program program;
    LIST(launch_argument) arguments;
    size_t global[2], local[2];
} kernel_launch;

/* The plan's constants on the device, each copied when a kernel first needs it. */
typedef struct constant_store {
    arena *owner;
    cl_mem *of_buffer;
    size_t bytes;
} constant_store;

/* Packs and uploads the source's own data, which `owner` then holds, with the program. */
tosart_status launch_create(const kernel_source *source, cl_program program, constant_store *constants, arena *owner,
                            kernel_launch *launch, tosart_error *error);
/* `buffers` has an entry for each of the plan's. */
tosart_status launch_bind(const kernel_launch *launch, const cl_mem *buffers, arena *owner, cl_kernel *kernel,
                          tosart_error *error);
/* With `seconds`, waits for the kernel and gives its time on the device. */
tosart_status launch_run(const kernel_launch *launch, cl_kernel kernel, cl_command_queue queue, double *seconds,
                         tosart_error *error);
