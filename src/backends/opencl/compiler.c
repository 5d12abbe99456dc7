#include "backends/opencl/compiler.h"

#include <inttypes.h>

#include "backends/opencl/family.h"
#include "clcache/checksum.h"

static const char *name_with_hash(arena *memory, const kernel_source *source, uint64_t hash) {
    return arena_printf(memory, OWN_PREFIX "%s/%016" PRIx64, family_of(&source->task->step)->name, hash);
}

const char *name_of_tuning(arena *memory, const kernel_source *source) {
    return name_with_hash(memory, source, source->printed_hash ^ source->sizes_hash);
}

const char *hash_of_source(arena *memory, const kernel_source *source) {
    return arena_printf(memory, "%016" PRIx64, source->hash);
}

void compiler_drop(compiled_kernel *built) {
    if (built->program)
        release_program(built->program);
    built->program = NULL;
}

static void release_compiled(void *built) {
    compiler_drop(built);
}

static bool load_binary(compiler *c, compiled_kernel *built) {
    const opencl_device *device = c->cache->device;
    const tosart_clcache_bytes *binary = cache_find_binary(c->cache, built->name, built->source_hash);
    if (!binary)
        return false;
    int code;
    const unsigned char *bytes = binary->at;
    built->program = cl.CreateProgramWithBinary(device->context, 1, &device->id, &binary->count, &bytes, NULL, &code);
    if (!code && !cl.BuildProgram(built->program, 1, &device->id, device->build_options, NULL, NULL))
        return true;
    warn_caller(c->cache->options, "%s: the driver refuses program '%s'; building it again", c->cache->path,
                built->name);
    compiler_drop(built);
    return false;
}

static tosart_status build_source(const kernel_source *source, compiled_kernel *built, tosart_error *error) {
    const opencl_device *device = source->task->device;
    const char *text = source->text;
    int code;
    built->program = cl.CreateProgramWithSource(device->context, 1, &text, NULL, &code);
    TRY(driver_check(code, "take a kernel's source", error));
    if (!(code = cl.BuildProgram(built->program, 1, &device->id, device->build_options, NULL, NULL)))
        return TOSART_OK;
    size_t size = 0;
    cl.GetProgramBuildInfo(built->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = arena_alloc(source->memory, 1, size + 1);
    cl.GetProgramBuildInfo(built->program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    compiler_drop(built);
    return fail(error, TOSART_DEVICE_ERROR, "the OpenCL driver failed to compile a kernel (error %d): %s", code, log);
}

tosart_status compiler_build(compiler *c, const kernel_source *source, compiled_kernel **result, tosart_error *error) {
    const char *hash = hash_of_source(c->memory, source);
    compiled_kernel *built = *result = names_find(&c->by_hash, hash);
    if (!built) {
        built = *result = NEW(c->memory, compiled_kernel);
        *built = (compiled_kernel){name_with_hash(c->memory, source, source->printed_hash), hash, .program = NULL};
        arena_on_release(c->memory, release_compiled, built);
        names_put(c->memory, &c->by_hash, hash, built);
    }
    if (built->program)
        return TOSART_OK;
    built->is_cached = built->has_run = load_binary(c, built);
    return built->is_cached ? TOSART_OK : build_source(source, built, error);
}

void compiler_keep(compiler *c, compiled_kernel *built) {
    size_t size = 0;
    if (built->is_cached || !c->cache->is_writable ||
        cl.GetProgramInfo(built->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) || !size)
        return;
    uint8_t *binary = arena_alloc(c->memory, 1, size);
    built->is_cached = !cl.GetProgramInfo(built->program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    if (built->is_cached)
        cache_add_binary(c->cache, built->name, built->source_hash, (tosart_clcache_bytes){binary, size});
}
