#include "backends/cpu/runtime/wide_sums.h"

#include <stdlib.h>

#include "base/elements.h"
#include "base/numbers.h"

bool cpu_needs_wide_sums(const plan *planned, const plan_contraction *c, int64_t products) {
    if (c->input.type != TOSART_INT16)
        return false;
    const plan_finish *finish = &c->finish;
    const void *bias = c->bias.rank ? plan_constant(planned, &c->bias) : NULL;
    if (!bias || !finish->multiplier || c->weights.type != TOSART_INT8)
        return true;
    int64_t largest_weight = -INT8_MIN + abs(c->weight_zero_point);
    int64_t room = INT32_MAX - saturating_mul(products, largest_weight * -INT16_MIN);
    for (int64_t channel = 0; channel < c->bias.dims[0]; channel++) {
        /* Only a scale of 1 or more can make a sum of 32 bits fail the finish's check. */
        if (finish->check && finish->multiplier[channel] >> min64(finish->shift[channel], 31))
            return true;
        int64_t value = load_int(c->bias.type, bias, channel * c->bias.strides[0]);
        if (value > room || value < -room)
            return true;
    }
    return false;
}
