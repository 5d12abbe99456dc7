/* What every kind of step uses to become jobs for the executor. */
#pragma once

#include "backends/cpu/runtime/job.h"
#include "backends/cpu/target.h"
#include "plan/plan.h"

/* What became of asking for the processor's matrix unit. */
typedef enum unit_state { UNIT_UNTRIED, UNIT_READY, UNIT_REFUSED, UNIT_FAULTY } unit_state;

typedef struct cpu_builder {
    arena *memory;  /* the program's */
    arena *scratch; /* released once it is prepared */
    const plan *plan;
    const cpu_target *target;
    int threads;           /* for choosing tiles; a context may use another number */
    struct cpu_step *step; /* the one being built */
    struct cpu_program *program;
    unit_state unit;
} cpu_builder;

/* A step's jobs run in the order that they were added, each after the last has ended. */
void cpu_add_job(cpu_builder *builder, cpu_job job);
/* Names the step's kernel in profiles, such as "gemm_f32_6x16". Scalar code must have "scalar" in its name. */
void cpu_name_kernel(cpu_builder *builder, const char *format, ...) PRINTF_LIKE(2);

/* Each makes that field of cpu_thread at least so large. */
void cpu_reserve_shared(cpu_builder *builder, size_t bytes);
void cpu_reserve_scratch(cpu_builder *builder, size_t bytes);
void cpu_reserve_expression_scratch(cpu_builder *builder, size_t bytes);

/* A view's first element. Up to BUFFER_SLACK bytes past the end of a buffer may be read, never written. */
typedef struct cpu_address {
    int buffer;
    int64_t offset; /* in bytes */
} cpu_address;

/* For any view that a job touches. A constant is copied, once for the model, so that it is aligned and has its slack.
 */
cpu_address cpu_locate(cpu_builder *builder, const plan_view *view);
/* The same without that copy, for jobs that read a constant exactly and at any alignment. */
cpu_address cpu_locate_exactly(cpu_builder *builder, const plan_view *view);

static inline void *cpu_resolve(const cpu_thread *thread, cpu_address address) {
    return thread->buffers[address.buffer] + address.offset;
}
