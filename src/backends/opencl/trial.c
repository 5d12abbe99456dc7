#include "backends/opencl/trial.h"

#include <math.h>
#include <string.h>

#include "backends/opencl/family.h"
#include "base/elements.h"
#include "os/process.h"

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
    const opencl_device *device = t->task->device;
    launch_memory *made = &t->bench->on_device;
    if (source->has_checks) {
        size_t bytes = sizeof(plan_fault) + source->mark_bytes;
        TRY(device_buffer(device, t->memory, CL_MEM_READ_WRITE, arena_alloc(t->memory, 1, bytes), bytes, &made->fault,
                          error));
    }
    const kernel_operand *end = source->operands.at + source->operands.count;
    for (const kernel_operand *operand = source->operands.at; operand < end; operand++) {
        const plan_buffer *buffer = operand->kind == OPERAND_VIEW ? &t->task->plan->buffers.at[operand->buffer] : NULL;
        if (!buffer || buffer->kind == BUFFER_CONSTANT)
            continue;
        /* The output comes after the inputs, so it wins where it shares their buffer. */
        void *noise = make_noise(t->memory, operand, buffer->bytes);
        TRY(device_buffer(device, t->memory, CL_MEM_READ_WRITE, noise, buffer->bytes, &made->buffers[operand->buffer],
                          error));
        if (operand->written) {
            t->output = made->buffers[operand->buffer];
            t->type = operand->type;
            t->bytes = buffer->bytes;
            t->before = noise;
        }
    }
    t->has_buffers = true;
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
    if (!t->has_buffers)
        TRY(make_buffers(t, source, error));
    TRY(launch_create(source, e->built->program, &bench->constants, e->memory, &e->launch, error));
    TRY(launch_bind(&e->launch, &bench->on_device, e->memory, &e->kernel, error));
    void *result = arena_alloc(t->known ? e->memory : t->memory, 1, t->bytes);
    tosart_status status = queue_write(bench->queue, t->output, 0, t->bytes, t->before, error);
    if (status == TOSART_OK)
        status = launch_run(&e->launch, e->kernel, &bench->on_device, 1, bench->queue, NULL, error);
    if (status == TOSART_OK)
        status = queue_read(bench->queue, t->output, 0, t->bytes, result, error);
    TRY(queue_wait(bench->queue, status, error));
    e->built->has_run = true;
    if (!t->known)
        t->known = result;
    return agrees(t, result) ? TOSART_OK : fail(error, TOSART_MISMATCH, "gives a wrong result");
}

void entrant_drop(entrant *loser) {
    compiler_drop(loser->built);
    arena_release(loser->memory);
}

tosart_status trial_enter_within(trial *t, tiling tiles, entrant *e, tosart_error *refusal, tosart_error *error) {
    tosart_status status = trial_enter(t, &tiles, e, refusal);
    tosart_error latest = *refusal;
    while (status && status != TOSART_NO_MEMORY && !queue_has_failed(t->bench->queue) && task_halve(t->task, &tiles)) {
        entrant_drop(e);
        status = trial_enter(t, &tiles, e, &latest);
    }
    return status ? fail(error, status, "%s", latest.message) : TOSART_OK;
}

tosart_status trial_race(trial *t, entrant *entrants, int count, tosart_error *error) {
    double deadline = os_seconds() + RACE_SECONDS * count;
    for (int round = 0; round < MIN_ROUNDS || (round < MAX_ROUNDS && os_seconds() < deadline); round++) {
        for (int i = 0; i < count; i++) {
            double taken;
            TRY(launch_run(&entrants[i].launch, entrants[i].kernel, &t->bench->on_device, 1, t->bench->queue, &taken,
                           error));
            entrants[i].seconds = round ? fmin(entrants[i].seconds, taken) : taken;
        }
    }
    return TOSART_OK;
}
