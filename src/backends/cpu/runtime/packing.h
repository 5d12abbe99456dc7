/* What is made from constants is made once for the model, whatever its programs' input shapes. A packing names all that
 * some bytes depend on, besides their number and the function that fills them. */
#pragma once

#include "backends/cpu/runtime/builder.h"
#include "base/store.h"

typedef struct cpu_packing {
    cpu_builder *builder;
    const ir_tensor *source;
    store_key key;
    bool is_shared; /* false if some constant is this program's own */
} cpu_packing;

/* `source` is a view of a constant. */
cpu_packing cpu_packing_of(cpu_builder *builder, const plan_view *source);
void cpu_packing_add_constant(cpu_packing *packing, const plan_view *constant);
void cpu_packing_add_numbers(cpu_packing *packing, const int64_t *numbers, int64_t count);
#define CPU_PACKING_ADD(packing, ...) STORE_KEY_ADD((packing)->builder->scratch, &(packing)->key, __VA_ARGS__)

/* The bytes that `fill` makes, now or for an earlier program. NULL if it returns false. */
const void *cpu_pack(const cpu_packing *packing, size_t bytes, store_filler *fill, const void *argument);
/* The same for bytes that runs read in the source's stead, so that the system may drop the source from memory. */
const void *cpu_pack_weights(const cpu_packing *packing, size_t bytes, store_filler *fill, const void *argument);
