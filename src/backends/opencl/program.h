/* A plan made ready for a device: what prepare.c produces and executor.c runs. */
#pragma once

#include "backends/backend.h"
#include "backends/opencl/launch.h"

/* Buffers of the plan whose lifetimes do not meet share a slot, and each slot is one of OpenCL's buffers. */
typedef struct slot_map {
    int *of_buffer; /* -1 for a constant, or for a buffer that nothing uses */
    LIST(size_t) bytes;
} slot_map;

slot_map slots_assign(const plan *planned, arena *memory, arena *scratch);

typedef struct opencl_program {
    const opencl_device *device;
    plan *plan;
    kernel_launch *launches; /* one for each step; no program where the host runs it */
    slot_map slots;
    size_t call_bytes; /* scratch for the steps on the host */
    size_t mark_bytes; /* the most of any launch, for one sample */
    size_t batch_size; /* samples in one launch */
} opencl_program;

tosart_status opencl_prepare(ir_graph *graph, const tosart_program_options *options, backend_device *device,
                             backend_program *prepared, tosart_error *error);
