/* The part of OpenCL 1.2 that tosart calls. It is declared here and loaded at run time, so that neither building nor
 * running needs OpenCL. The names are the standard's, without their "cl". */
#pragma once

#include "base/arena.h"

typedef struct cl_platform *cl_platform_id;
typedef struct cl_device *cl_device_id;
typedef struct cl_context *cl_context;
typedef struct cl_command_queue *cl_command_queue;
typedef struct cl_mem *cl_mem;
typedef struct cl_program *cl_program;
typedef struct cl_kernel *cl_kernel;
typedef struct cl_event *cl_event;

enum {
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_COMPLETE = 0,

    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_DEVICE_TYPE_ACCELERATOR = 1 << 3,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_READ_ONLY = 1 << 2,
    CL_MEM_COPY_HOST_PTR = 1 << 5,

    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_DEVICE_MAX_PARAMETER_SIZE = 0x1017,
    CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    CL_DEVICE_AVAILABLE = 0x1027,
    CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_VENDOR = 0x102C,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_PROFILE = 0x102E,
    CL_DEVICE_VERSION = 0x102F,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT = 0x103A,
    CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};

/* clang-format off */
#define OPENCL_FUNCTIONS(ROW) \
    ROW(int, GetPlatformIDs, uint32_t, cl_platform_id *, uint32_t *) \
    ROW(int, GetDeviceIDs, cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *) \
    ROW(int, GetDeviceInfo, cl_device_id, uint32_t, size_t, void *, size_t *) \
    ROW(cl_context, CreateContext, const intptr_t *, uint32_t, const cl_device_id *, \
        void (*)(const char *, const void *, size_t, void *), void *, int *) \
    ROW(cl_command_queue, CreateCommandQueue, cl_context, cl_device_id, uint64_t, int *) \
    ROW(cl_mem, CreateBuffer, cl_context, uint64_t, size_t, void *, int *) \
    ROW(cl_program, CreateProgramWithSource, cl_context, uint32_t, const char **, const size_t *, int *) \
    ROW(cl_program, CreateProgramWithBinary, cl_context, uint32_t, const cl_device_id *, const size_t *, \
        const unsigned char **, int *, int *) \
    ROW(int, BuildProgram, cl_program, uint32_t, const cl_device_id *, const char *, void (*)(cl_program, void *), \
        void *) \
    ROW(int, GetProgramInfo, cl_program, uint32_t, size_t, void *, size_t *) \
    ROW(int, GetProgramBuildInfo, cl_program, cl_device_id, uint32_t, size_t, void *, size_t *) \
    ROW(cl_kernel, CreateKernel, cl_program, const char *, int *) \
    ROW(int, GetKernelWorkGroupInfo, cl_kernel, cl_device_id, uint32_t, size_t, void *, size_t *) \
    ROW(int, SetKernelArg, cl_kernel, uint32_t, size_t, const void *) \
    ROW(int, EnqueueNDRangeKernel, cl_command_queue, cl_kernel, uint32_t, const size_t *, const size_t *, \
        const size_t *, uint32_t, const cl_event *, cl_event *) \
    ROW(int, EnqueueReadBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, void *, uint32_t, \
        const cl_event *, cl_event *) \
    ROW(int, EnqueueWriteBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, const void *, uint32_t, \
        const cl_event *, cl_event *) \
    ROW(int, EnqueueFillBuffer, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t, uint32_t, \
        const cl_event *, cl_event *) \
    ROW(int, Flush, cl_command_queue) \
    ROW(int, Finish, cl_command_queue) \
    ROW(int, WaitForEvents, uint32_t, const cl_event *) \
    ROW(int, GetEventInfo, cl_event, uint32_t, size_t, void *, size_t *) \
    ROW(int, GetEventProfilingInfo, cl_event, uint32_t, size_t, void *, size_t *) \
    ROW(int, RetainProgram, cl_program) \
    ROW(int, ReleaseCommandQueue, cl_command_queue) \
    ROW(int, ReleaseMemObject, cl_mem) \
    ROW(int, ReleaseProgram, cl_program) \
    ROW(int, ReleaseKernel, cl_kernel) \
    ROW(int, ReleaseEvent, cl_event)
/* clang-format on */

typedef struct opencl_functions {
#define DECLARE_FUNCTION(result, name, ...) result (*name)(__VA_ARGS__);
    OPENCL_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} opencl_functions;

extern opencl_functions cl;

/* Fills `cl`. Call it once. */
tosart_status driver_load(tosart_error *error);
/* Fails in the child of a fork, where the driver's threads are gone and a call into it would hang. */
tosart_status driver_usable(tosart_error *error);
/* Turns one of OpenCL's codes into a failure to `action`, unless it is 0. */
tosart_status driver_check(int code, const char *action, tosart_error *error);

/* For arena_on_release. */
void release_buffer(void *buffer);
void release_program(void *program);
void release_kernel(void *kernel);
