/* The counts from which a tensor's statistics come. Those of several runs merge, so one pass is enough. */
#pragma once

#include <tosart/analysis.h>

/* Zeros are the tally of nothing. */
typedef struct tally {
    size_t count, saturated_low, saturated_high;
    tosart_summary values;
} tally;

/* `histogram` may be NULL. */
tally tally_elements(tosart_type type, const void *elements, size_t count, tosart_histogram *histogram);
void tally_merge(tally *total, const tally *part);

tosart_histogram histogram_empty(void);
/* Either may get wider bins. */
void histogram_merge(tosart_histogram *total, tosart_histogram *part);
