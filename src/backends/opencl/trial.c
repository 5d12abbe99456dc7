#include "backends/opencl/trial.h"

#include <math.h>
#include <string.h>

#include "backends/opencl/family.h"
#include "base/clock.h"
#include "base/elements.h"

enum { MIN_ROUNDS = 3, MAX_ROUNDS = 30 };
static const double RACE_SECONDS = 0.01; /* for each entrant */

static void release_child(void *child) {
    arena_release(child);
}

arena *arena_child(arena *parent) {
    arena *child = NEW(parent, arena);
    child->limit = parent->limit;
    arena_on_release(parent, release_child, child);
    return child;
}

trial trial_begin(workbench *bench, const kernel_task *task) {
    return (trial){bench, task, .memory = arena_child(bench->scratch)};
}

/* Floats lie between -1 and 1. Indices count up, so that SCATTER writes no place twice. */
static void *make_noise(arena *memory, const kernel_operand *operand, size_t bytes) {
    void *data = arena_alloc(memory, 1, bytes);
    uint32_t state = (uint32_t)operand->buffer;
    for (int64_t i = 0; i < (int64_t)(bytes / tosart_type_size(operand->type)); i++) {
        state = state * 1664525 + 1013904223;
        int64_t number = (int32_t)state >> (tosart_type_size(operand->type) == 1 ? 24 : 16);
        if (type_is_float(operand->type))
            store_float(operand->type, data, i, 0x1p-31 * (int32_t)state);
        else
            store_int(operand->type, data, i, operand->index_limit ? i % operand->index_limit : number);
    }
    return data;
}

static tosart_status make_buffers(trial *t, const kernel_source *source, tosart_error *error) {
    const kernel_operand *end = source->operands.at + source->operands.count;
    for (const kernel_operand *operand = source->operands.at; operand < end; operand++) {
        const plan_buffer *buffer = operand->buffer < 0 ? NULL : &t->task->plan->buffers.at[operand->buffer];
        if (!buffer || buffer->kind == BUFFER_CONSTANT)
            continue;
        /* The output comes after the inputs, so it wins where it shares their buffer. */
        void *noise = make_noise(t->memory, operand, buffer->bytes);
        cl_mem *made = &t->bench->buffers[operand->buffer];
        TRY(device_buffer(t->task->device, t->memory, CL_MEM_READ_WRITE, noise, buffer->bytes, made, error));
        if (operand->written)
            *t = (trial){t->bench, t->task, t->memory, *made, operand->type, buffer->bytes, noise, NULL};
    }
    return TOSART_OK;
}

/* Another tiling may add floats in another order. */
static bool agrees(const trial *t, const void *result) {
    if (!memcmp(result, t->known, t->bytes))
        return true;
    if (!type_is_float(t->type))
        return false;
    double largest = 0, worst = 0;
    for (int64_t i = 0; i < (int64_t)(t->bytes / tosart_type_size(t->type)); i++) {
        double known = load_float(t->type, t->known, i), got = load_float(t->type, result, i);
        if (isfinite(known) && isfinite(got)) {
            largest = fmax(largest, fabs(known));
            worst = fmax(worst, fabs(known - got));
        } else if (known != got && !(isnan(known) && isnan(got))) {
            return false;
        }
    }
    return worst <= largest * fmax(1e-5, ldexp(1, -type_fraction_bits(t->type)));
}

tosart_status trial_enter(trial *t, const tiling *tiles, entrant *e, tosart_error *error) {
    workbench *bench = t->bench;
    *e = (entrant){arena_child(t->memory), *tiles, .built = NULL};
    const kernel_source *source = task_write(e->memory, t->task, tiles);
    TRY(compiler_build(&bench->compiler, source, &e->built, error));
    if (!t->output)
        TRY(make_buffers(t, source, error));
    TRY(launch_create(source, e->built->program, &bench->constants, e->memory, &e->launch, error));
    TRY(launch_bind(&e->launch, bench->buffers, e->memory, &e->kernel, error));
    void *result = arena_alloc(t->known ? e->memory : t->memory, 1, t->bytes);
    tosart_status status = device_write(bench->queue, t->output, 0, t->bytes, t->before, error);
    if (status == TOSART_OK)
        status = launch_run(&e->launch, e->kernel, bench->queue, NULL, error);
    if (status == TOSART_OK)
        status = device_read(bench->queue, t->output, 0, t->bytes, result, error);
    TRY(device_wait(bench->queue, status, error));
    e->built->has_run = true;
    if (!t->known)
        t->known = result;
    return agrees(t, result) ? TOSART_OK : fail(error, TOSART_MISMATCH, "gives a wrong result");
}

tosart_status trial_race(trial *t, const entrant *entrants, int count, double *seconds, tosart_error *error) {
    double deadline = clock_seconds() + RACE_SECONDS * count;
    for (int round = 0; round < MIN_ROUNDS || (round < MAX_ROUNDS && clock_seconds() < deadline); round++) {
        for (int i = 0; i < count; i++) {
            double taken;
            TRY(launch_run(&entrants[i].launch, entrants[i].kernel, t->bench->queue, &taken, error));
            seconds[i] = round ? fmin(seconds[i], taken) : taken;
        }
    }
    return TOSART_OK;
}
