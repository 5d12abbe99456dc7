/* What `stats` reports. */
#ifndef CLI_STATS_H
#define CLI_STATS_H

#include <stdio.h>
#include <tosart/analysis.h>

typedef struct stats_row {
    tosart_tensor_info tensor; /* with the type of its values */
    tosart_encoding encoding;
    const char *producer;
    tosart_tensor_stats found;
    double low_share, high_share; /* of the values that are saturated */
    int digits;                   /* for "%.*g" */
} stats_row;

typedef struct stats_report {
    const char *model_path;
    size_t samples, count;
    stats_row *rows;
} stats_report;

void stats_write_html(const stats_report *report, FILE *stream);

#endif
