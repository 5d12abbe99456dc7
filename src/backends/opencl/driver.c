#include "backends/opencl/driver.h"

#include <string.h>

#include "base/numbers.h"
#include "os/process.h"

opencl_functions cl;
static int loaded_by;

tosart_status driver_load(tosart_error *error) {
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {
#define SYMBOL(result, name, ...) {"cl" #name, offsetof(opencl_functions, name)},
        OPENCL_FUNCTIONS(SYMBOL)
#undef SYMBOL
    };
    /* The process's own comes first, as tools such as oclgrind preload theirs. Vendors that ship a driver without the
     * common loader often leave out the versioned name. */
    void *library = NULL;
    if (!os_library_symbol(NULL, symbols[0].name)) {
        library = os_library_open("libOpenCL.so.1");
        library = library ? library : os_library_open("libOpenCL.so");
        if (!library)
            return fail(error, TOSART_UNSUPPORTED, "libOpenCL.so.1 cannot be loaded");
    }
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        void *function = os_library_symbol(library, symbols[i].name);
        if (!function)
            return fail(error, TOSART_UNSUPPORTED, "the OpenCL library has no %s", symbols[i].name);
        memcpy((char *)&cl + symbols[i].offset, &function, sizeof function);
    }
    loaded_by = os_process_id();
    return TOSART_OK;
}

tosart_status driver_usable(tosart_error *error) {
    if (os_process_id() == loaded_by)
        return TOSART_OK;
    return fail(error, TOSART_DEVICE_ERROR,
                "OpenCL was loaded before fork() and does not work in the child: start a new process instead");
}

tosart_status driver_check(int code, const char *action, tosart_error *error) {
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return fail(error, TOSART_NO_MEMORY, "the OpenCL driver has too little memory to %s", action);
    return code ? fail(error, TOSART_DEVICE_ERROR, "the OpenCL driver failed to %s (error %d)", action, code)
                : TOSART_OK;
}

void release_buffer(void *buffer) {
    if (!driver_usable(NULL))
        cl.ReleaseMemObject(buffer);
}

void release_program(void *program) {
    if (!driver_usable(NULL))
        cl.ReleaseProgram(program);
}

void release_kernel(void *kernel) {
    if (!driver_usable(NULL))
        cl.ReleaseKernel(kernel);
}
