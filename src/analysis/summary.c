#include "analysis/summary.h"

#include <math.h>

#include "os/float_mode.h"

size_t load_block(tosart_type type, const void *elements, size_t count, size_t first, double values[VALUE_BLOCK]) {
    size_t length = count - first < VALUE_BLOCK ? count - first : VALUE_BLOCK;
    tosart_to_doubles(type, (const char *)elements + first * tosart_type_size(type), length, values);
    return length;
}

static void add_value(tosart_summary *total, double value, size_t position) {
    total->nans += isnan(value) != 0;
    total->infinities += isinf(value) != 0;
    if (!isfinite(value))
        return;
    if (total->finite == 0 || value < total->least)
        total->least = value;
    if (total->finite == 0 || value > total->most) {
        total->most = value;
        total->most_at = position;
    }
    total->sum += value;
    total->finite++;
}

tosart_summary tosart_summarize(tosart_type type, const void *elements, size_t count, size_t first) {
    os_float_mode mode = os_use_standard_float_mode();
    tosart_summary total = {0};
    double values[VALUE_BLOCK];
    for (size_t done = 0; done < count; done += VALUE_BLOCK) {
        size_t length = load_block(type, elements, count, done, values);
        for (size_t i = 0; i < length; i++)
            add_value(&total, values[i], first + done + i);
    }
    os_restore_float_mode(mode);
    return total;
}

void tosart_summary_merge(tosart_summary *total, const tosart_summary *part) {
    total->nans += part->nans;
    total->infinities += part->infinities;
    if (part->finite == 0)
        return;
    if (total->finite == 0 || part->least < total->least)
        total->least = part->least;
    bool earlier_tie = part->most == total->most && part->most_at < total->most_at;
    if (total->finite == 0 || part->most > total->most || earlier_tie) {
        total->most = part->most;
        total->most_at = part->most_at;
    }
    total->sum += part->sum;
    total->finite += part->finite;
}
