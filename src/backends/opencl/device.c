#include "backends/opencl/device.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "os/thread.h"

typedef struct complaints {
    atomic_uint count;
    os_mutex lock;
    tosart_error latest;
} complaints;

static struct {
    os_once once;
    os_mutex opening;
    arena memory;
    LIST(opencl_device) devices;
    tosart_error failure;
} found = {.once = OS_ONCE_INITIALIZER, .opening = OS_MUTEX_INITIALIZER};

/* Properties of 32 bits land in the low half, since both supported architectures are little-endian. */
static uint64_t number_of(cl_device_id id, uint32_t property) {
    uint64_t value = 0;
    cl.GetDeviceInfo(id, property, sizeof value, &value, NULL);
    return value;
}

static const char *text_of(cl_device_id id, uint32_t property) {
    size_t size = 0;
    cl.GetDeviceInfo(id, property, 0, NULL, &size);
    char *text = arena_alloc(&found.memory, 1, size + 1);
    cl.GetDeviceInfo(id, property, size, text, NULL);
    return text;
}

/* Such as 12 for "OpenCL 1.2", after which a driver may write anything. */
static long version_of(cl_device_id id) {
    char *rest = strchr(text_of(id, CL_DEVICE_VERSION), ' ');
    long major = rest ? strtol(rest, &rest, 10) : 0;
    return major && *rest == '.' ? 10 * major + strtol(rest + 1, NULL, 10) : 0;
}

static bool is_usable(cl_device_id id) {
    return number_of(id, CL_DEVICE_AVAILABLE) && number_of(id, CL_DEVICE_COMPILER_AVAILABLE) && version_of(id) >= 12;
}

/* A compiler takes OpenCL C 1.2 unless it is told, and offers the Khronos dot product only in later versions. */
static const char *build_options_for(cl_device_id id, bool divides_exactly, bool has_khronos_dot) {
    const char *standard = version_of(id) >= 30 ? " -cl-std=CL3.0" : " -cl-std=CL2.0";
    return arena_printf(&found.memory, "-w%s%s", divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                        has_khronos_dot ? standard : "");
}

/* NVIDIA's GPUs have it from compute capability 6.1, though only inline PTX reaches it. */
static bool has_dp4a(cl_device_id id, const char *extensions) {
    if (!strstr(extensions, "cl_nv_device_attribute_query"))
        return false;
    uint64_t major = number_of(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
    return 10 * major + number_of(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV) >= 61;
}

static void add_device(cl_device_id id, const char *kind) {
    for (int i = 0; i < found.devices.count; i++)
        if (found.devices.at[i].id == id)
            return;
    const char *extensions = text_of(id, CL_DEVICE_EXTENSIONS);
    bool divides_exactly = number_of(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    bool has_khronos_dot = strstr(extensions, "cl_khr_integer_dot_product") && version_of(id) >= 20;
    tosart_device_info info = {
        .id = arena_printf(&found.memory, "opencl:%d", found.devices.count),
        .kind = kind,
        .name = text_of(id, CL_DEVICE_NAME),
        .vendor = text_of(id, CL_DEVICE_VENDOR),
        .version = text_of(id, CL_DEVICE_VERSION),
        .driver_version = text_of(id, CL_DRIVER_VERSION),
        .memory_bytes = number_of(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .compute_units = (int)number_of(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .has_fp16 = strstr(extensions, "cl_khr_fp16"),
        .has_integer_dot = has_khronos_dot || strstr(extensions, "cl_arm_integer_dot_product_int8"),
    };
    opencl_device device = {
        .info = info,
        .id = id,
        .is_cpu = !strcmp(kind, "cpu"),
        .divides_exactly = divides_exactly,
        .lanes = (int)clamp64((int64_t)number_of(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 4, 16),
        .max_group_size = (int)clamp64((int64_t)number_of(id, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1, 256),
        .max_arguments =
            (int)min64((int64_t)(number_of(id, CL_DEVICE_MAX_PARAMETER_SIZE) / sizeof(uint64_t)), INT32_MAX),
        .local_bytes = number_of(id, CL_DEVICE_LOCAL_MEM_SIZE),
        .max_buffer_bytes = number_of(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .build_options = build_options_for(id, divides_exactly, has_khronos_dot),
        .has_int64 =
            strcmp(text_of(id, CL_DEVICE_PROFILE), "EMBEDDED_PROFILE") != 0 || strstr(extensions, "cles_khr_int64"),
        .has_dp4a = has_dp4a(id, extensions),
        .complaints = arena_copy(&found.memory, &(complaints){.lock = OS_MUTEX_INITIALIZER}, sizeof(complaints)),
    };
    PUSH(&found.memory, found.devices, device);
}

static void add_devices(cl_platform_id platform, uint64_t type, const char *kind) {
    uint32_t count = 0;
    if (cl.GetDeviceIDs(platform, type, 0, NULL, &count))
        return;
    cl_device_id *ids = NEW_ARRAY(&found.memory, cl_device_id, count);
    if (cl.GetDeviceIDs(platform, type, count, ids, NULL))
        return;
    for (uint32_t i = 0; i < count; i++)
        if (is_usable(ids[i]))
            add_device(ids[i], kind);
}

static tosart_status list_devices(void *unused, tosart_error *error) {
    (void)unused;
    static const struct {
        uint64_t type;
        const char *name;
    } kinds[] = {{CL_DEVICE_TYPE_GPU, "gpu"}, {CL_DEVICE_TYPE_ACCELERATOR, "accelerator"}, {CL_DEVICE_TYPE_CPU, "cpu"}};
    TRY(driver_load(error));
    uint32_t count = 0;
    cl.GetPlatformIDs(0, NULL, &count);
    cl_platform_id *platforms = NEW_ARRAY(&found.memory, cl_platform_id, count);
    if (!count || cl.GetPlatformIDs(count, platforms, NULL))
        return fail(error, TOSART_UNSUPPORTED, "no OpenCL driver is installed");
    for (int k = 0; k < COUNT_OF(kinds); k++)
        for (uint32_t p = 0; p < count; p++)
            add_devices(platforms[p], kinds[k].type, kinds[k].name);
    return found.devices.count ? TOSART_OK : fail(error, TOSART_UNSUPPORTED, "no device has OpenCL 1.2 or later");
}

static void find_devices(void) {
    arena_guard(list_devices, NULL, &found.failure);
}

tosart_status tosart_opencl_device_count(size_t *count, tosart_error *error) {
    os_call_once(&found.once, find_devices);
    *count = (size_t)found.devices.count;
    if (*count)
        return TOSART_OK;
    return fail(error, found.failure.status,
                "%s: install your GPU's OpenCL driver and the loader (apt install ocl-icd-libopencl1), or "
                "pocl-opencl-icd to run OpenCL on the CPU",
                found.failure.message);
}

tosart_device_info tosart_opencl_device(size_t index) {
    size_t count;
    tosart_opencl_device_count(&count, NULL);
    return index < count ? found.devices.at[index].info : (tosart_device_info){0};
}

/* The driver may call this on any thread. */
static void note_complaint(const char *text, const void *details, size_t size, void *user) {
    (void)details, (void)size;
    complaints *noted = user;
    os_mutex_lock(&noted->lock);
    fail(&noted->latest, TOSART_DEVICE_ERROR, "the OpenCL driver reports: %s", text ? text : "an error");
    os_mutex_unlock(&noted->lock);
    atomic_fetch_add(&noted->count, 1);
}

tosart_status device_open(size_t index, const opencl_device **opened, tosart_error *error) {
    size_t count;
    TRY(tosart_opencl_device_count(&count, error));
    TRY(driver_usable(error));
    if (index >= count)
        return fail(error, TOSART_UNSUPPORTED, "there is no device 'opencl:%zu': the last is opencl:%zu", index,
                    count - 1);
    opencl_device *device = &found.devices.at[index];
    if (!device->has_int64)
        return fail(error, TOSART_UNSUPPORTED,
                    "%s (%s) has no 64-bit integers (cles_khr_int64), which the kernels need", device->info.id,
                    device->info.name);
    int code = 0;
    os_mutex_lock(&found.opening);
    if (!device->context)
        device->context = cl.CreateContext(NULL, 1, &device->id, note_complaint, device->complaints, &code);
    os_mutex_unlock(&found.opening);
    *opened = device;
    return driver_check(code, "open the device", error);
}

unsigned device_complaint_count(const opencl_device *device) {
    return atomic_load(&device->complaints->count);
}

tosart_status device_complaint(const opencl_device *device, tosart_error *error) {
    os_mutex_lock(&device->complaints->lock);
    tosart_status status = fail(error, TOSART_DEVICE_ERROR, "%s", device->complaints->latest.message);
    os_mutex_unlock(&device->complaints->lock);
    return status;
}

tosart_status device_buffer(const opencl_device *device, arena *owner, int access, const void *data, size_t bytes,
                            cl_mem *buffer, tosart_error *error) {
    if (bytes > device->max_buffer_bytes)
        return fail(error, TOSART_NO_MEMORY, "a tensor has %zu bytes, and %s holds at most %llu in one buffer", bytes,
                    device->info.id, (unsigned long long)device->max_buffer_bytes);
    int code;
    bool copies = data && bytes;
    *buffer = cl.CreateBuffer(device->context, (uint64_t)access | (copies ? CL_MEM_COPY_HOST_PTR : 0),
                              bytes ? bytes : 1, copies ? (void *)data : NULL, &code);
    TRY(driver_check(code, "make a buffer", error));
    arena_on_release(owner, release_buffer, *buffer);
    return TOSART_OK;
}
