#include "backends/cpu/runtime/builder.h"

#include <stdio.h>
#include <string.h>

#include "backends/cpu/runtime/packing.h"
#include "backends/cpu/runtime/program.h"

void cpu_add_job(cpu_builder *builder, cpu_job job) {
    if (job.items > 0)
        PUSH(builder->memory, builder->program->jobs, job);
}

void cpu_name_kernel(cpu_builder *builder, const char *format, ...) {
    char name[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    builder->step->kernel = arena_printf(builder->memory, "%s", name);
}

static void reserve(size_t *reserved, size_t bytes) {
    if (bytes > *reserved)
        *reserved = bytes;
}

void cpu_reserve_shared(cpu_builder *builder, size_t bytes) {
    reserve(&builder->program->shared_bytes, bytes);
}

void cpu_reserve_scratch(cpu_builder *builder, size_t bytes) {
    reserve(&builder->program->scratch_bytes, bytes);
}

void cpu_reserve_expression_scratch(cpu_builder *builder, size_t bytes) {
    reserve(&builder->program->expression_bytes, bytes);
}

cpu_address cpu_locate_exactly(cpu_builder *builder, const plan_view *view) {
    (void)builder;
    return (cpu_address){view->buffer, view->offset * (int64_t)tosart_type_size(view->type)};
}

static bool copy_constant(const void *argument, void *copy) {
    const plan_buffer *buffer = argument;
    memcpy(copy, buffer->tensor->data, buffer->bytes);
    return true;
}

cpu_address cpu_locate(cpu_builder *builder, const plan_view *view) {
    const plan_buffer *buffer = &builder->plan->buffers.at[view->buffer];
    const void **copy = &builder->program->constants[view->buffer];
    if (buffer->kind == BUFFER_CONSTANT && !*copy) {
        cpu_packing packing = cpu_packing_of(builder, &(plan_view){.buffer = view->buffer});
        *copy = cpu_pack_weights(&packing, buffer->bytes, copy_constant, buffer);
    }
    return cpu_locate_exactly(builder, view);
}
