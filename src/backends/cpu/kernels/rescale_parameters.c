#include "backends/cpu/kernels/rescale_parameters.h"

#include <string.h>

#include "base/numbers.h"

size_t rescale_packed_bytes(int64_t channels) {
    return (size_t)ceil_div(channels, RESCALE_GROUP) * sizeof(rescale_group);
}

enum { MIN_FAST_SHIFT = 33 };

typedef struct scale {
    int32_t multiplier;
    int shift;
} scale;

/* With a shift that suits the fast forms, if some such scale gives the same results. */
static scale scale_at(const rescale_description *description, int64_t index) {
    scale given = {description->multiplier[index], (int)clamp64(description->shift[index], 2, 62)};
    if (given.multiplier == 0)
        return (scale){0, MIN_FAST_SHIFT};
    int lacking = MIN_FAST_SHIFT - given.shift;
    if (lacking <= 0 || description->double_round || given.multiplier < 0 || given.multiplier > INT32_MAX >> lacking)
        return given;
    return (scale){given.multiplier << lacking, MIN_FAST_SHIFT};
}

static rescale_form choose_form(const rescale_description *description) {
    int64_t count = description->per_tensor ? 1 : description->channels;
    for (int64_t i = 0; i < count; i++)
        if (scale_at(description, i).shift < MIN_FAST_SHIFT)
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
        scale own = scale_at(description, source);
        group->multiplier[lane] = own.multiplier;
        group->shift[lane] = own.shift - 32;
        if (form == RESCALE_ANY)
            group->rounding[lane] = description->double_round && own.shift > 31 ? -1 : 0;
        else
            group->rounding[lane] = 1 << (own.shift - MIN_FAST_SHIFT);
    }
    return (rescale_parameters){form, description->zero_point, description->min, description->max, groups};
}
