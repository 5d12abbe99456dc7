/* How a plan's steps become jobs for the executor. Each kind of step has one cpu_build_* function, in its own file. */
#pragma once

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/runtime/job.h"
#include "plan/plan.h"

typedef struct cpu_builder {
    arena *memory; /* the program's */
    const plan *plan;
    isa_level isa;
    int threads;         /* for choosing tiles; a context may use another number */
    int64_t cache_bytes; /* of one core's second level */
    struct cpu_program *program;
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

/* For any view that a job touches. A constant is copied, once, so that it is aligned and has its slack. */
cpu_address cpu_locate(cpu_builder *builder, const plan_view *view);
/* The same without that copy, for jobs that read a constant exactly and at any alignment. */
cpu_address cpu_locate_exactly(cpu_builder *builder, const plan_view *view);

static inline void *cpu_resolve(const cpu_thread *thread, cpu_address address) {
    return thread->buffers[address.buffer] + address.offset;
}

/* Packed constant weights: `bytes` of zeroed, aligned memory with slack, filled by `pack`, which may not allocate.
 * Programs of one model share them: `pack` runs only if no program has packed the same view with the same `layout`,
 * a text that names everything else that the packed bytes depend on. With NULL they are not shared. */
const void *cpu_pack_weights(cpu_builder *builder, const plan_view *weights, const char *layout, size_t bytes,
                             void (*pack)(const void *argument, void *packed), const void *argument);

void cpu_build_map(cpu_builder *builder, const plan_step *step);
void cpu_build_copy(cpu_builder *builder, const plan_step *step);
void cpu_build_convolution(cpu_builder *builder, const plan_step *step);
void cpu_build_depthwise(cpu_builder *builder, const plan_step *step);
void cpu_build_matmul(cpu_builder *builder, const plan_step *step);
void cpu_build_pool(cpu_builder *builder, const plan_step *step);
void cpu_build_reduce(cpu_builder *builder, const plan_step *step);
void cpu_build_resize(cpu_builder *builder, const plan_step *step);
void cpu_build_indexed(cpu_builder *builder, const plan_step *step);
/* These two return false, having added no job, for a step that does not suit them. */
bool cpu_build_winograd(cpu_builder *builder, const plan_step *step);
bool cpu_build_wide_rescale(cpu_builder *builder, const plan_step *step);
