#include "arrays/summary.h"

#include <math.h>

static void add_value(summary *total, double value, size_t position) {
    if (!isfinite(value)) {
        ++*(isnan(value) ? &total->nans : &total->infinities);
        return;
    }
    if (total->finite == 0 || value < total->least)
        total->least = value;
    if (total->finite == 0 || value > total->most) {
        total->most = value;
        total->most_at = position;
    }
    total->sum += value;
    total->finite++;
}

summary summarize(tosart_type type, const void *elements, size_t count, size_t first) {
    summary total = {0};
    double values[VALUE_BLOCK];
    for (size_t done = 0; done < count; done += VALUE_BLOCK) {
        size_t length = count - done < VALUE_BLOCK ? count - done : VALUE_BLOCK;
        tosart_to_doubles(type, (const uint8_t *)elements + done * tosart_type_size(type), length, values);
        for (size_t i = 0; i < length; i++)
            add_value(&total, values[i], first + done + i);
    }
    return total;
}

void summary_merge(summary *total, const summary *part) {
    total->nans += part->nans;
    total->infinities += part->infinities;
    if (part->finite == 0)
        return;
    if (total->finite == 0 || part->least < total->least)
        total->least = part->least;
    if (total->finite == 0 || part->most > total->most ||
        (part->most == total->most && part->most_at < total->most_at)) {
        total->most = part->most;
        total->most_at = part->most_at;
    }
    total->sum += part->sum;
    total->finite += part->finite;
}
