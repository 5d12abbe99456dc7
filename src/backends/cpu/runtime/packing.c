#include "backends/cpu/runtime/packing.h"

#include "backends/cpu/runtime/program.h"
#include "ir/constants.h"

static const ir_tensor *tensor_of(const cpu_builder *builder, const plan_view *view) {
    return builder->plan->buffers.at[view->buffer].tensor;
}

cpu_packing cpu_packing_of(cpu_builder *builder, const plan_view *source) {
    const ir_tensor *tensor = tensor_of(builder, source);
    cpu_packing packing = {builder, tensor, .is_shared = tensor->is_lasting && builder->plan->graph->store};
    CPU_PACKING_ADD(&packing, builder->target->features);
    cpu_packing_add_constant(&packing, source);
    return packing;
}

void cpu_packing_add_constant(cpu_packing *packing, const plan_view *constant) {
    if (!packing->is_shared)
        return;
    cpu_builder *builder = packing->builder;
    packing->is_shared = ir_add_constant_to_key(builder->scratch, &packing->key, tensor_of(builder, constant));
    CPU_PACKING_ADD(packing, constant->type, constant->offset);
    /* An axis that picks no further element, such as a batch that shares its weights, may follow the inputs' shapes. */
    for (int axis = 0; axis < constant->rank; axis++)
        if (constant->dims[axis] > 1 && constant->strides[axis])
            CPU_PACKING_ADD(packing, axis, constant->dims[axis], constant->strides[axis]);
}

void cpu_packing_add_numbers(cpu_packing *packing, const int64_t *numbers, int64_t count) {
    store_key_add_bytes(packing->builder->scratch, &packing->key, numbers, (size_t)count * sizeof *numbers);
}

const void *cpu_pack(const cpu_packing *packing, size_t bytes, store_filler *fill, const void *argument) {
    const cpu_builder *builder = packing->builder;
    if (packing->is_shared)
        return store_get(builder->plan->graph->store, &packing->key, bytes, fill, argument);
    void *own = arena_buffer(builder->memory, bytes);
    return fill(argument, own) ? own : NULL;
}

const void *cpu_pack_weights(const cpu_packing *packing, size_t bytes, store_filler *fill, const void *argument) {
    const void *packed = cpu_pack(packing, bytes, fill, argument);
    packing->builder->program->weight_bytes += bytes;
    file_evict(packing->builder->plan->graph->file, packing->source->data, (size_t)ir_bytes(packing->source));
    return packed;
}
