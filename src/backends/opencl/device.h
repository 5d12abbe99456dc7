/* OpenCL devices. They are found once, and last as long as the process. */
#pragma once

#include <tosart/device.h>

#include "backends/opencl/driver.h"

typedef struct opencl_device {
    tosart_device_info info;
    cl_device_id id;
    cl_context context; /* made when the device is first opened */
    bool is_cpu;
    int lanes; /* of fp32 in one of its registers */
    int max_group_size;
    uint64_t local_bytes, max_buffer_bytes;
    const char *build_options;
} opencl_device;

/* `name` is "opencl" or "opencl:N". */
tosart_status device_open(const char *name, const opencl_device **device, tosart_error *error);

/* What these make is released with `owner`. */
tosart_status device_queue(const opencl_device *device, arena *owner, cl_command_queue *queue, tosart_error *error);
/* `data` may be NULL. `access` is CL_MEM_READ_WRITE or CL_MEM_READ_ONLY. */
tosart_status device_buffer(const opencl_device *device, arena *owner, int access, const void *data, size_t bytes,
                            cl_mem *buffer, tosart_error *error);

/* These only queue the copy: `data` must last until device_wait. */
tosart_status device_write(cl_command_queue queue, cl_mem buffer, size_t offset, size_t bytes, const void *data,
                           tosart_error *error);
tosart_status device_read(cl_command_queue queue, cl_mem buffer, size_t offset, size_t bytes, void *data,
                          tosart_error *error);
/* Waits for all that is queued, even where `so_far` is a failure, which it then returns. */
tosart_status device_wait(cl_command_queue queue, tosart_status so_far, tosart_error *error);
