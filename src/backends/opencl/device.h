/* OpenCL devices. They are found once, and last as long as the process. */
#pragma once

#include <tosart/device.h>

#include "backends/opencl/driver.h"

typedef struct opencl_device {
    tosart_device_info info;
    cl_device_id id;
    cl_context context; /* made when the device is first opened */
    bool is_cpu, divides_exactly, has_int64, has_dp4a;
    int lanes; /* of fp32 in one of its registers */
    int max_group_size, max_arguments;
    uint64_t local_bytes, max_buffer_bytes;
    const char *build_options;
    struct complaints *complaints;
} opencl_device;

tosart_status device_open(size_t index, const opencl_device **device, tosart_error *error);

/* The errors that the driver has reported through the context's callback: how many, and a failure with the latest. */
unsigned device_complaint_count(const opencl_device *device);
tosart_status device_complaint(const opencl_device *device, tosart_error *error);

/* The buffer is released with `owner`. `data` may be NULL. `access` is CL_MEM_READ_WRITE or CL_MEM_READ_ONLY. */
tosart_status device_buffer(const opencl_device *device, arena *owner, int access, const void *data, size_t bytes,
                            cl_mem *buffer, tosart_error *error);
