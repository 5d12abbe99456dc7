/* What a device offers to src/api. */
#pragma once

#include <stdatomic.h>
#include <tosart/program.h>

#include "ir/abilities.h"
#include "plan/plan.h"

typedef struct backend_program {
    void *state;
    tosart_program_info info;
    const tosart_step_info *steps; /* info.step_count of them */
} backend_program;

typedef struct backend_run {
    const void *const *inputs;
    void *const *outputs;
    size_t samples;         /* for `run_batch`: how many tensors each input and output holds */
    atomic_bool *cancelled; /* tested between steps; the caller clears it */
    double *seconds;        /* optional: each step's time is added to its entry */
    /* Optional: called after each step that has a `result`, with the host address of that view's buffer. */
    tosart_status (*observe)(void *user, const plan_step *step, const void *buffer, tosart_error *error);
    /* With `observe`: room for the buffer of a result that is never stored whole. It lasts to the end of the run. */
    uint8_t *(*lend)(void *user, const plan_step *step);
    void *user;
} backend_run;

/* The device that a program is for. */
typedef struct backend_device {
    size_t index; /* among its back end's */
    device_abilities abilities;
} backend_device;

/* `find_abilities`, `prepare` and `create_context` run under an arena_guard. Programs live in the graph's arena and
 * contexts in `memory`: back ends free nothing themselves, and hand their other resources to arena_on_release. */
typedef struct backend {
    tosart_status (*prepare)(ir_graph *graph, const tosart_program_options *options, backend_device *device,
                             backend_program *program, tosart_error *error);
    tosart_status (*create_context)(const void *program, int threads, arena *memory, void **context,
                                    tosart_error *error);
    tosart_status (*run)(void *context, const backend_run *run, tosart_error *error);
    tosart_status (*read_variable)(void *context, int index, void *data, tosart_error *error);
    /* NULL `data` stands for zeros. */
    tosart_status (*write_variable)(void *context, int index, const void *data, tosart_error *error);
    /* Optional: says what the passes may leave to the device. It is called first. */
    tosart_status (*find_abilities)(backend_device *device, arena *memory, tosart_error *error);
    /* Optional, together: how many samples the device can run at once, and a run of 2 up to that many. */
    size_t (*batch_size)(const void *program);
    tosart_status (*run_batch)(void *context, const backend_run *run, tosart_error *error);
} backend;

/* The description of a plan's step, for backend_program.steps. */
tosart_step_info backend_describe_step(const plan_step *step, const char *kernel);
/* The name of the "kernel" of a jump or a call. */
const char *backend_host_kernel(const plan_step *step);
