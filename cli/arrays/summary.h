/* The range and mean of a tensor's values, gathered a piece at a time. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include <tosart/types.h>

/* Elements are converted to doubles this many at a time. */
#define VALUE_BLOCK 1024

/* Zero-initialise. NaN and infinity are counted, and take no part in the rest. */
typedef struct summary {
    size_t finite, nans, infinities;
    double least, most, sum;
    size_t most_at; /* the first position of the largest value */
} summary;

/* `first` is the position of the first of these elements among all that are summed up. */
summary summarize(tosart_type type, const void *elements, size_t count, size_t first);
void summary_merge(summary *total, const summary *part);

#endif
