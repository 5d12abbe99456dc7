#include "backends/cpu/kernels/rescale_parameters.h"

#include <string.h>

#include "base/numbers.h"

size_t rescale_packed_bytes(int64_t channels) {
    return (size_t)ceil_div(channels, RESCALE_GROUP) * sizeof(rescale_group);
}

static rescale_form choose_form(const rescale_description *description) {
    int64_t count = description->per_tensor ? 1 : description->channels;
    for (int64_t i = 0; i < count; i++)
        if (description->shift[i] < 33 && description->multiplier[i] != 0)
            return RESCALE_ANY;
    if (!description->double_round)
        return RESCALE_SINGLE;
    return description->min >= description->zero_point ? RESCALE_DOUBLE_FLOORED : RESCALE_DOUBLE;
}

rescale_parameters rescale_pack(const rescale_description *description, void *packed) {
    rescale_form form = choose_form(description);
    rescale_group *groups = packed;
    memset(groups, 0, rescale_packed_bytes(description->channels));
    for (int64_t channel = 0; channel < description->channels; channel++) {
        int64_t source = description->per_tensor ? 0 : channel, lane = channel % RESCALE_GROUP;
        rescale_group *group = &groups[channel / RESCALE_GROUP];
        int32_t multiplier = description->multiplier[source];
        /* A zero multiplier gives zero at any shift, and should not cost the other channels their form. */
        int shift = multiplier == 0 ? 33 : (int)clamp64(description->shift[source], 2, 62);
        group->multiplier[lane] = multiplier;
        group->shift[lane] = shift - 32;
        group->rounding[lane] = form == RESCALE_ANY ? -(description->double_round && shift > 31) : 1 << (shift - 33);
    }
    return (rescale_parameters){form, description->zero_point, description->min, description->max, groups};
}
