#include "common/page.h"
#include "common/report.h"
#include "stats/stats.h"

#include <math.h>

/* The page marks more saturation at the top of the range than this, and less headroom. */
#define WORRYING_SHARE 0.01
#define WORRYING_BITS 2
#define PLOTTED_BITS 32

static bool saturates(const stats_row *stats) {
    return stats->high_share > WORRYING_SHARE;
}

static bool lacks_headroom(const stats_row *stats) {
    return stats->found.headroom_bits >= 0 && stats->found.headroom_bits < WORRYING_BITS;
}

static void write_saturation_plot(const stats_report *report, FILE *stream) {
    double top = WORRYING_SHARE;
    for (size_t i = 0; i < report->count; i++)
        top = fmax(top, ceil((report->rows[i].low_share + report->rows[i].high_share) * 100) / 100);
    char label[32];
    snprintf(label, sizeof label, "%.0f%%", top * 100);
    page_start_plot(
        stream, "Saturation",
        "Each tensor's share of values at the bottom (blue) and top (orange) of its type's range, in the order "
        "of computation. After a ReLU, the bottom usually stands for zero.",
        label, report->count);
    for (size_t i = 0; i < report->count; i++) {
        const stats_row *stats = &report->rows[i];
        page_bar(stream, i, i, stats->tensor.name, stats->low_share / top, stats->high_share / top);
    }
    page_finish_plot(stream);
}

static void write_headroom_plot(const stats_report *report, FILE *stream) {
    size_t bars = 0, position = 0;
    int top = PLOTTED_BITS;
    for (size_t i = 0; i < report->count; i++) {
        int bits = report->rows[i].found.headroom_bits;
        bars += bits >= 0;
        top = bits > top ? bits : top;
    }
    if (bars == 0)
        return;
    char label[32];
    snprintf(label, sizeof label, "%d bits", top);
    page_start_plot(stream, "Headroom",
                    "The bits that each accumulator's results leave unused. At 0, overflow is near.", label, bars);
    for (size_t i = 0; i < report->count; i++) {
        const stats_row *stats = &report->rows[i];
        double height = fmax((double)stats->found.headroom_bits / top, 0.02);
        bool bad = lacks_headroom(stats);
        if (stats->found.headroom_bits >= 0)
            page_bar(stream, position++, i, stats->tensor.name, bad ? 0 : height, bad ? height : 0);
    }
    page_finish_plot(stream);
}

/* Heights are square roots, so that one crowded bin does not hide the others. */
static void write_histogram(const tosart_histogram *bins, FILE *stream) {
    size_t first = TOSART_HISTOGRAM_BINS, last = 0, tallest = 0;
    for (size_t i = 0; i < TOSART_HISTOGRAM_BINS; i++) {
        if (bins->counts[i] == 0)
            continue;
        first = i < first ? i : first;
        last = i;
        tallest = bins->counts[i] > tallest ? bins->counts[i] : tallest;
    }
    if (tallest == 0)
        return;
    fprintf(stream, "<svg viewBox='0 0 %zu 99' preserveAspectRatio=none><path d='M0 99", last - first + 1);
    for (size_t i = first; i <= last; i++)
        fprintf(stream, "V%.0fh1", 99 - ceil(99 * sqrt((double)bins->counts[i] / (double)tallest)));
    fputs("V99z'/></svg>", stream);
}

static void write_row(const stats_row *stats, size_t row, FILE *stream) {
    const tosart_summary *values = &stats->found.values;
    fprintf(stream, "<tr id=t%zu><td><span>", row);
    page_text(stream, stats->tensor.name);
    fputs("</span><small>", stream);
    page_text(stream, tosart_location_origin(stats->tensor.location).text);
    fprintf(stream, "</small><td>%s<td>%s", stats->producer, tensor_text(&stats->tensor).text);
    fprintf(stream, values->finite ? "<td>%.*g<td>" : "<td><td>", stats->digits, values->least);
    write_histogram(stats->found.histogram, stream);
    fprintf(stream, values->finite ? "<td>%.*g" : "<td>", stats->digits, values->most);
    fprintf(stream, "<td>%.2f%%<td%s>%.2f%%", 100 * stats->low_share, saturates(stats) ? " class=bad" : "",
            100 * stats->high_share);
    fprintf(stream, stats->found.headroom_bits < 0 ? "<td%s>" : "<td%s>%d bits",
            lacks_headroom(stats) ? " class=bad" : "", stats->found.headroom_bits);
    fprintf(stream, values->nans ? "<td class=bad>%zu\n" : "<td>\n", values->nans);
}

void stats_write_html(const stats_report *report, FILE *stream) {
    page_start(stream, report->model_path);
    fprintf(stream, "<p>%zu tensor%s over %zu sample%s.</p>\n", report->count, report->count == 1 ? "" : "s",
            report->samples, report->samples == 1 ? "" : "s");
    write_saturation_plot(report, stream);
    write_headroom_plot(report, stream);
    fputs(
        "<h2>Tensors</h2>\n<p>Histograms run from each tensor's minimum to its maximum, with square-root heights.</p>\n"
        "<input type=search aria-label=Filter placeholder='Filter by name, location or operator'>\n"
        "<table><thead><tr><th>Tensor<th>Operator<th>Type<th>Min<th><th>Max<th>Saturated low<th>High<th>Headroom"
        "<th>NaN</thead><tbody>\n",
        stream);
    for (size_t i = 0; i < report->count; i++)
        write_row(&report->rows[i], i, stream);
    page_finish(stream);
}
