/* Preloaded between tosart and the OpenCL loader. It names some calls on standard error, and misbehaves on request:
 *   SPY_SPOIL=1      kernels that are built from source do nothing, which makes them fast and wrong
 *   SPY_REFUSE=1     no binary is accepted
 *   SPY_INTERRUPT=N  Ctrl-C comes while the Nth source is taken */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
void *clCreateProgramWithSource(void *context, uint32_t count, const char **texts, const size_t *sizes, int *code);
void *clCreateProgramWithBinary(void *context, uint32_t count, void *devices, const size_t *sizes, void *binaries,
                                int *statuses, int *code);
int clFinish(void *queue);
#pragma GCC visibility pop

static void *loader;

__attribute__((constructor)) static void load(void) {
    loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);
    signal(SIGINT, SIG_DFL); /* a background job starts with it ignored */
}

#define REAL(name) (fputs("spy: " #name "\n", stderr), (__typeof__(&(name)))dlsym(loader, #name))

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

void *clCreateProgramWithSource(void *context, uint32_t count, const char **texts, const size_t *sizes, int *code) {
    static const char start[] = "APPLY_OFFSETS;", nothing[sizeof start] = "return;       ";
    static long taken;
    char *text = strdup(texts[0]);
    if (setting("SPY_SPOIL"))
        memcpy(strstr(text, start), nothing, sizeof start - 1);
    if (++taken == setting("SPY_INTERRUPT"))
        raise(SIGINT);
    void *program = REAL(clCreateProgramWithSource)(context, count, (const char *[]){text}, sizes, code);
    free(text);
    return program;
}

void *clCreateProgramWithBinary(void *context, uint32_t count, void *devices, const size_t *sizes, void *binaries,
                                int *statuses, int *code) {
    enum { INVALID_BINARY = -42 };
    if (!setting("SPY_REFUSE"))
        return REAL(clCreateProgramWithBinary)(context, count, devices, sizes, binaries, statuses, code);
    *code = INVALID_BINARY;
    return NULL;
}

int clFinish(void *queue) {
    return REAL(clFinish)(queue);
}
