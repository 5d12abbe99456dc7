/* The forms of what `blame` reports. */
#ifndef CLI_BLAME_H
#define CLI_BLAME_H

#include "common/report.h"

#include <tosart/blame.h>

typedef struct blame_findings {
    const char *float_path, *quantized_path;
    const tosart_blame_report *report;
} blame_findings;

/* Only the most harmful layers, unless `all`. */
void blame_print_table(const blame_findings *found, bool all);
void blame_print_json(const blame_findings *found);
void blame_write_html(const blame_findings *found, FILE *stream);

/* What the table and the page share. */
short_text blame_summary(const tosart_blame_report *report);
size_t count_blamed(const tosart_blame_report *report);
/* What to say if that is 0. */
const char *acquittal(const tosart_blame_report *report);
/* Such as "12.5 dB", or "exact". */
short_text sqnr_text(double sqnr);
/* Its share, or the layer that is charged with it. */
short_text harm_text(const tosart_layer *layer);
/* Those of the median channel and of the widest, such as "4 / 255"; "-" for a float type. */
short_text levels_text(const tosart_layer *layer);
const char *layer_operator(const tosart_layer *layer);

#endif
