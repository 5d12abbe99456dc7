#include "analysis/tally.h"

#include <math.h>

#include "analysis/summary.h"

enum { BINS = TOSART_HISTOGRAM_BINS, HALF_BINS_LOG2 = 7, LEAST_EXPONENT = -160 };

/* The least exponent whose bins hold these values. An integer's bins are at least 1 wide. */
static int covering_exponent(bool is_integer, const tosart_summary *values) {
    int exponent = is_integer ? HALF_BINS_LOG2 : LEAST_EXPONENT;
    while (values->most >= ldexp(1, exponent) || values->least < -ldexp(1, exponent))
        exponent++;
    return exponent;
}

static void add_to_histogram(tosart_histogram *histogram, const double *values, size_t count) {
    double bins_per_unit = ldexp(1, HALF_BINS_LOG2 - histogram->exponent);
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            histogram->counts[(int)floor(values[i] * bins_per_unit) + BINS / 2]++;
}

tally tally_elements(tosart_type type, const void *elements, size_t count, tosart_histogram *histogram) {
    tosart_type_info info = tosart_type_describe(type);
    tally part = {.count = count, .values = tosart_summarize(type, elements, count, 0)};
    if (histogram)
        *histogram = (tosart_histogram){.exponent = covering_exponent(info.is_integer, &part.values)};
    double lowest = info.is_integer ? (double)info.least : -info.largest, values[VALUE_BLOCK];
    for (size_t done = 0; done < count; done += VALUE_BLOCK) {
        size_t length = load_block(type, elements, count, done, values);
        for (size_t i = 0; i < length && type != TOSART_BOOL; i++) {
            part.saturated_low += values[i] <= lowest;
            part.saturated_high += values[i] >= info.largest;
        }
        if (histogram)
            add_to_histogram(histogram, values, length);
    }
    return part;
}

void tally_merge(tally *total, const tally *part) {
    total->count += part->count;
    total->saturated_low += part->saturated_low;
    total->saturated_high += part->saturated_high;
    tosart_summary_merge(&total->values, &part->values);
}

tosart_histogram histogram_empty(void) {
    return (tosart_histogram){.exponent = LEAST_EXPONENT};
}

/* Each doubling of the range merges the bins in pairs. */
static void widen(tosart_histogram *histogram, int exponent) {
    while (histogram->exponent < exponent) {
        tosart_histogram wider = {.exponent = histogram->exponent + 1};
        for (int i = 0; i < BINS; i++)
            wider.counts[BINS / 4 + i / 2] += histogram->counts[i];
        *histogram = wider;
    }
}

void histogram_merge(tosart_histogram *total, tosart_histogram *part) {
    widen(total, part->exponent);
    widen(part, total->exponent);
    for (int i = 0; i < BINS; i++)
        total->counts[i] += part->counts[i];
}
