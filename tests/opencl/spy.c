/* Preloaded between tosart and the OpenCL loader. It names some calls on standard error, and misbehaves on request:
 *   SPY_SPOIL=1        kernels that are built from source do nothing, which makes them fast and wrong
 *   SPY_REFUSE=1       no binary is accepted
 *   SPY_INTERRUPT=N    Ctrl-C comes while the Nth source is taken
 *   SPY_FAIL_KERNEL=N  the Nth kernel waits for an event that fails, and so is terminated
 *   SPY_FAIL_READ=N    the same for the Nth read; and SPY_FAIL_WRITE for a write
 *   SPY_COMPLAIN=N     the context's callback hears of an error at the Nth kernel
 *   SPY_NO_CLOCK=1     no kernel can be timed
 *   SPY_GROUP_SIZE=N   the device is a GPU of one compute unit, on which no kernel can have larger work-groups
 *   SPY_PROFILE=TEXT   the device's profile; likewise SPY_EXTENSIONS
 *   SPY_ROUGH_DIVIDE=1 the device does not promise exact division
 *   SPY_ARGUMENTS=N    a kernel can have so many arguments
 *   SPY_NVIDIA=N       the device's compute capability, such as 61; inline PTX then does nothing
 *   SPY_SOURCES=FOLDER each source is saved there, as N.cl */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void notify_function(const char *text, const void *details, size_t size, void *user);

#pragma GCC visibility push(default)
int clGetDeviceIDs(void *platform, uint64_t type, uint32_t room, void **devices, uint32_t *count);
int clGetDeviceInfo(void *device, uint32_t property, size_t room, void *value, size_t *size);
void *clCreateContext(void *properties, uint32_t count, void *devices, notify_function *notify, void *user, int *code);
void *clCreateProgramWithSource(void *context, uint32_t count, const char **texts, const size_t *sizes, int *code);
void *clCreateProgramWithBinary(void *context, uint32_t count, void *devices, const size_t *sizes, void *binaries,
                                int *statuses, int *code);
int clBuildProgram(void *program, uint32_t count, void *devices, const char *options, void *notify, void *user);
int clGetKernelWorkGroupInfo(void *kernel, void *device, uint32_t property, size_t room, void *value, size_t *size);
int clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t rank, const size_t *offset, const size_t *global,
                           const size_t *local, uint32_t wait_count, void **waits, void **event);
int clEnqueueReadBuffer(void *queue, void *buffer, uint32_t blocks, size_t offset, size_t bytes, void *data,
                        uint32_t wait_count, void **waits, void **event);
int clEnqueueWriteBuffer(void *queue, void *buffer, uint32_t blocks, size_t offset, size_t bytes, const void *data,
                         uint32_t wait_count, void **waits, void **event);
int clGetEventProfilingInfo(void *event, uint32_t moment, size_t room, void *value, size_t *size);
int clFinish(void *queue);
#pragma GCC visibility pop
void *clCreateUserEvent(void *context, int *code);
int clSetUserEventStatus(void *event, int status);

enum { OUT_OF_RESOURCES = -5, NO_PROFILING = -7, INVALID_BINARY = -42, INVALID_WORK_GROUP_SIZE = -54 };
enum { TYPE_CPU = 2, TYPE_GPU = 4, COMPUTE_UNITS = 0x1002 };
enum { PARAMETER_SIZE = 0x1017, SINGLE_FP_CONFIG = 0x101B, PROFILE = 0x102E, EXTENSIONS = 0x1030 };
enum { CAPABILITY_MAJOR = 0x4000, CAPABILITY_MINOR = 0x4001 };

static void *loader;
static struct {
    void *id, *user;
    notify_function *notify;
} opened;

__attribute__((constructor)) static void load(void) {
    loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);
    signal(SIGINT, SIG_DFL); /* a background job starts with it ignored */
}

#define REAL(name) ((__typeof__(&(name)))dlsym(loader, #name))
#define NAMED(name) (fputs("spy: " #name "\n", stderr), REAL(name))

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

int clGetDeviceIDs(void *platform, uint64_t type, uint32_t room, void **devices, uint32_t *count) {
    if (setting("SPY_GROUP_SIZE") && type == TYPE_GPU)
        type = TYPE_CPU;
    return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}

int clGetDeviceInfo(void *device, uint32_t property, size_t room, void *value, size_t *size) {
    const char *text = property == PROFILE      ? getenv("SPY_PROFILE")
                       : property == EXTENSIONS ? getenv("SPY_EXTENSIONS")
                                                : NULL;
    if (property == SINGLE_FP_CONFIG && setting("SPY_ROUGH_DIVIDE"))
        return 0;
    if (property == COMPUTE_UNITS && setting("SPY_GROUP_SIZE")) {
        *(uint32_t *)value = 1;
        return 0;
    }
    if (property == PARAMETER_SIZE && setting("SPY_ARGUMENTS")) {
        *(size_t *)value = (size_t)setting("SPY_ARGUMENTS") * sizeof(void *);
        return 0;
    }
    if (property == CAPABILITY_MAJOR || property == CAPABILITY_MINOR) {
        long capability = setting("SPY_NVIDIA");
        *(uint32_t *)value = (uint32_t)(property == CAPABILITY_MAJOR ? capability / 10 : capability % 10);
        return 0;
    }
    if (!text)
        return REAL(clGetDeviceInfo)(device, property, room, value, size);
    if (size)
        *size = strlen(text) + 1;
    if (value)
        snprintf(value, room, "%s", text);
    return 0;
}

void *clCreateContext(void *properties, uint32_t count, void *devices, notify_function *notify, void *user, int *code) {
    opened.notify = notify;
    opened.user = user;
    return opened.id = REAL(clCreateContext)(properties, count, devices, notify, user, code);
}

static void save_source(const char *folder, long number, const char *text) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%ld.cl", folder, number);
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) == EOF || fclose(file))
        abort();
}

void *clCreateProgramWithSource(void *context, uint32_t count, const char **texts, const size_t *sizes, int *code) {
    static const char start[] = "APPLY_OFFSETS;", nothing[sizeof start] = "return;       ";
    static long taken;
    char *text = strdup(texts[0]);
    if (setting("SPY_SPOIL"))
        memcpy(strstr(text, start), nothing, sizeof start - 1);
    if (++taken == setting("SPY_INTERRUPT"))
        raise(SIGINT);
    const char *folder = getenv("SPY_SOURCES");
    if (folder)
        save_source(folder, taken, texts[0]);
    const char *parts[] = {setting("SPY_NVIDIA") ? "#define __asm__(...)\n" : "", text};
    (void)count, (void)sizes;
    void *program = NAMED(clCreateProgramWithSource)(context, 2, parts, NULL, code);
    free(text);
    return program;
}

void *clCreateProgramWithBinary(void *context, uint32_t count, void *devices, const size_t *sizes, void *binaries,
                                int *statuses, int *code) {
    if (!setting("SPY_REFUSE"))
        return NAMED(clCreateProgramWithBinary)(context, count, devices, sizes, binaries, statuses, code);
    *code = INVALID_BINARY;
    return NULL;
}

int clBuildProgram(void *program, uint32_t count, void *devices, const char *options, void *notify, void *user) {
    fprintf(stderr, "spy: options %s\n", options);
    return REAL(clBuildProgram)(program, count, devices, options, notify, user);
}

int clGetKernelWorkGroupInfo(void *kernel, void *device, uint32_t property, size_t room, void *value, size_t *size) {
    if (!setting("SPY_GROUP_SIZE"))
        return REAL(clGetKernelWorkGroupInfo)(kernel, device, property, room, value, size);
    *(size_t *)value = (size_t)setting("SPY_GROUP_SIZE");
    return 0;
}

/* An event for the wait list if this is the call that `name` picks; else NULL. */
static void *doom(const char *name, long *calls) {
    return ++*calls == setting(name) ? REAL(clCreateUserEvent)(opened.id, NULL) : NULL;
}

static int terminate(void *doomed, int code) {
    if (doomed) {
        fputs("spy: terminated\n", stderr);
        REAL(clSetUserEventStatus)(doomed, OUT_OF_RESOURCES);
    }
    return code;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t rank, const size_t *offset, const size_t *global,
                           const size_t *local, uint32_t wait_count, void **waits, void **event) {
    static long calls;
    void *doomed = doom("SPY_FAIL_KERNEL", &calls);
    if (calls == setting("SPY_COMPLAIN"))
        opened.notify("the device was reset", NULL, 0, opened.user);
    if (setting("SPY_GROUP_SIZE") && (long)(local[0] * local[1]) > setting("SPY_GROUP_SIZE"))
        return INVALID_WORK_GROUP_SIZE;
    return terminate(doomed, NAMED(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local,
                                                           doomed ? 1 : wait_count, doomed ? &doomed : waits, event));
}

int clEnqueueReadBuffer(void *queue, void *buffer, uint32_t blocks, size_t offset, size_t bytes, void *data,
                        uint32_t wait_count, void **waits, void **event) {
    static long calls;
    void *doomed = doom("SPY_FAIL_READ", &calls);
    return terminate(doomed, REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, bytes, data,
                                                       doomed ? 1 : wait_count, doomed ? &doomed : waits, event));
}

int clEnqueueWriteBuffer(void *queue, void *buffer, uint32_t blocks, size_t offset, size_t bytes, const void *data,
                         uint32_t wait_count, void **waits, void **event) {
    static long calls;
    void *doomed = doom("SPY_FAIL_WRITE", &calls);
    return terminate(doomed, REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, bytes, data,
                                                        doomed ? 1 : wait_count, doomed ? &doomed : waits, event));
}

int clGetEventProfilingInfo(void *event, uint32_t moment, size_t room, void *value, size_t *size) {
    return setting("SPY_NO_CLOCK") ? NO_PROFILING : REAL(clGetEventProfilingInfo)(event, moment, room, value, size);
}

int clFinish(void *queue) {
    return NAMED(clFinish)(queue);
}
