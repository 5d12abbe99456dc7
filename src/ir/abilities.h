/* What a device can do, as far as the passes and the planner need to know. */
#pragma once

#include "ir/graph.h"

typedef struct device_abilities {
    /* A depthwise step may have groups of any number of channels that divides this power of two; or 0. */
    int group_lanes;
    /* Optional; see device_multiplies. */
    bool (*multiplies)(const void *target, const ir_node *product, tosart_type input, tosart_type weights);
    const void *target; /* the back end's own facts about the device */
    /* The blocks of coded weights (ir/coded_weights.h) may be any multiple of this; 0 if it takes no such weights. */
    int scaled_block_unit;
    bool takes_int64_indices; /* in GATHER and SCATTER */
} device_abilities;

/* Whether the device wants a contraction of floats with operands of these types. Its bias and sums are fp32 either
 * way. `device` may be NULL, since every device multiplies fp32. */
static inline bool device_multiplies(const device_abilities *device, const ir_node *product, tosart_type input,
                                     tosart_type weights) {
    if (input == TOSART_FP32 && weights == TOSART_FP32)
        return true;
    return device && device->multiplies && device->multiplies(device->target, product, input, weights);
}
