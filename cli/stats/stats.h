/* What `stats` gathers about each tensor. */
#ifndef CLI_STATS_H
#define CLI_STATS_H

#include "arrays/summary.h"

#include <stdio.h>
#include <tosart/graph.h>

#define HISTOGRAM_BINS 256

/* Equal bins from -2^exponent to 2^exponent. They merge in pairs as the range grows, so one pass is enough. */
typedef struct histogram {
    int exponent;
    size_t counts[HISTOGRAM_BINS];
} histogram;

typedef struct tally {
    size_t count, at_least, at_most; /* all values, and those at or past each end of the type's range */
    summary values;
} tally;

typedef struct tensor_stats {
    tosart_tensor_info tensor; /* with an unsigned type where its producer writes unsigned values */
    const char *producer;
    bool is_accumulator;
    double least, most; /* of the type; infinite for bool, which cannot saturate */
    tally total;
    histogram *bins; /* or NULL */
} tensor_stats;

tensor_stats stats_start(tosart_tensor_info tensor, const tosart_operator *producer, const char *producer_name);
/* One sample's figures, which stats_merge adds to the total. `bins` is filled if the tensor keeps a histogram. */
tally stats_measure(const tensor_stats *stats, const void *data, histogram *bins);
void stats_merge(tensor_stats *stats, const tally *part, histogram *bins);

double stats_share(const tensor_stats *stats, size_t count);
double stats_saturated(const tensor_stats *stats);
/* How many times an accumulator's values could double and still fit its type; -1 for other tensors. */
int stats_headroom(const tensor_stats *stats);
/* For "%.*g". */
int stats_digits(const tensor_stats *stats);

typedef struct stats_report {
    const char *model_path;
    size_t samples, count;
    tensor_stats *tensors;
} stats_report;

void stats_write_html(const stats_report *report, FILE *stream);

#endif
