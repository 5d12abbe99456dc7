/* The names of devices, and the OpenCL devices of this machine. */
#ifndef TOSART_DEVICE_H
#define TOSART_DEVICE_H

#include <tosart/types.h>

/* Says what a device's name means, without opening the device: its kind, such as "opencl", and its index. */
TOSART_API tosart_status tosart_device_parse(const char *name, const char **kind, size_t *index, tosart_error *error);

/* Its strings last as long as the process. */
typedef struct tosart_device_info {
    const char *id;   /* for tosart_program_options.device, such as "opencl:0" */
    const char *kind; /* "gpu", "cpu" or "accelerator" */
    const char *name, *vendor, *version, *driver_version;
    uint64_t memory_bytes;
    int compute_units;
    bool has_fp16, has_integer_dot;
    uint64_t reserved[4];
} tosart_device_info;

/* Loads OpenCL, the first time. GPUs come first, and "opencl" means "opencl:0". Where there is no device, fails with
 * TOSART_UNSUPPORTED and says what to install. */
TOSART_API tosart_status tosart_opencl_device_count(size_t *count, tosart_error *error);
/* An index out of range gives a description whose id is NULL. */
TOSART_API tosart_device_info tosart_opencl_device(size_t index);

#endif
