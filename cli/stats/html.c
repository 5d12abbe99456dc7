/* One page that loads nothing else. Plots are inline SVG, and the script only filters the table. */
#include "common/report.h"
#include "stats/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The page marks more saturation at the top of the range than this, and less headroom. */
#define WORRYING_SHARE 0.01
#define WORRYING_BITS 2
#define PLOTTED_BITS 32

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 14px system-ui, sans-serif }\n"
    "body { max-width: 90rem; margin: 2rem auto; padding: 0 1rem }\n"
    "h1 { font-size: 1.4rem; overflow-wrap: anywhere } h2 { font-size: 1.1rem; margin: 1.6rem 0 .2rem }\n"
    "p { margin: .2rem 0 .6rem } small, .axis { opacity: .7 }\n"
    ".plot { display: flex; gap: .5rem; height: 8rem }\n"
    ".plot svg { flex: 1; min-width: 0; border: solid #8888; border-width: 0 0 1px 1px }\n"
    ".axis { display: flex; flex-direction: column; justify-content: space-between; width: 3rem; text-align: right }\n"
    "svg { fill: #4a82c4 } svg .bad { fill: #d9622b } svg a:hover { opacity: .6 } .reach { fill: transparent }\n"
    "input { font: inherit; width: 20rem; margin-bottom: .5rem }\n"
    "table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .25rem .6rem; border-bottom: 1px solid #8884; text-align: right; white-space: nowrap }\n"
    "th { position: sticky; top: 0; background: Canvas }\n"
    "tr > :nth-child(-n+3) { text-align: left }\n"
    "td:first-child { white-space: normal; overflow-wrap: anywhere; min-width: 12rem }\n"
    "td small { display: block; max-height: 2.6em; overflow: auto }\n"
    "td svg { width: 12rem; height: 2rem; display: block } td.bad { color: #d9622b; font-weight: bold }\n"
    "tr { scroll-margin-top: 3rem } tr:target { background: #4a82c433 }\n"
    "</style>\n";

static const char tail[] =
    "</tbody></table>\n<script>\n"
    "document.querySelector('input').addEventListener('input', event => {\n"
    "  const wanted = event.target.value.toLowerCase();\n"
    "  for (const row of document.querySelectorAll('tbody tr'))\n"
    "    row.hidden = ![0, 1].some(i => row.cells[i].textContent.toLowerCase().includes(wanted));\n"
    "});\n</script>\n</html>\n";

static void write_text(FILE *stream, const char *text) {
    char *escaped = escape_text(text);
    for (const char *at = escaped; *at; at++)
        fprintf(stream, strchr("&<>\"'", *at) ? "&#%d;" : "%c", *at);
    free(escaped);
}

static bool saturates(const stats_row *stats) {
    return stats->high_share > WORRYING_SHARE;
}

static bool lacks_headroom(const stats_row *stats) {
    return stats->found.headroom_bits >= 0 && stats->found.headroom_bits < WORRYING_BITS;
}

static void start_plot(FILE *stream, const char *title, const char *caption, const char *top, size_t bars) {
    fprintf(stream,
            "<h2>%s</h2>\n<p>%s</p>\n<div class=plot><div class=axis><span>%s</span><span>0</span></div>"
            "<svg role=img aria-label='%s' viewBox='0 0 %zu 1' preserveAspectRatio=none>\n",
            title, caption, top, title, bars < 24 ? 24 : bars);
}

/* A link to the tensor's row. Heights are shares of the plot's; the part that is bad is drawn on top. */
static void write_bar(FILE *stream, size_t position, size_t row, const char *name, double good, double bad) {
    fprintf(stream, "<a href=#t%zu><title>", row);
    write_text(stream, name);
    fprintf(stream,
            "</title><path class=reach d='M%zu 0h1v1h-1z'/><path d='M%zu.1 1v-%.4fh.8V1z'/>"
            "<path class=bad d='M%zu.1 %.4fv-%.4fh.8v%.4fz'/></a>\n",
            position, position, good, position, 1 - good, bad, bad);
}

static void write_saturation_plot(const stats_report *report, FILE *stream) {
    double top = WORRYING_SHARE;
    for (size_t i = 0; i < report->count; i++)
        top = fmax(top, ceil((report->rows[i].low_share + report->rows[i].high_share) * 100) / 100);
    char label[32];
    snprintf(label, sizeof label, "%.0f%%", top * 100);
    start_plot(stream, "Saturation",
               "Each tensor's share of values at the bottom (blue) and top (orange) of its type's range, in the order "
               "of computation. After a ReLU, the bottom usually stands for zero.",
               label, report->count);
    for (size_t i = 0; i < report->count; i++) {
        const stats_row *stats = &report->rows[i];
        write_bar(stream, i, i, stats->tensor.name, stats->low_share / top, stats->high_share / top);
    }
    fputs("</svg></div>\n", stream);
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
    start_plot(stream, "Headroom", "The bits that each accumulator's results leave unused. At 0, overflow is near.",
               label, bars);
    for (size_t i = 0; i < report->count; i++) {
        const stats_row *stats = &report->rows[i];
        double height = fmax((double)stats->found.headroom_bits / top, 0.02);
        bool bad = lacks_headroom(stats);
        if (stats->found.headroom_bits >= 0)
            write_bar(stream, position++, i, stats->tensor.name, bad ? 0 : height, bad ? height : 0);
    }
    fputs("</svg></div>\n", stream);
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
    write_text(stream, stats->tensor.name);
    fputs("</span><small>", stream);
    write_text(stream, stats->tensor.location ? stats->tensor.location : "");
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
    fprintf(stream, "%s<title>", head);
    write_text(stream, report->model_path);
    fputs("</title>\n<h1>", stream);
    write_text(stream, report->model_path);
    fprintf(stream, "</h1>\n<p>%zu tensor%s over %zu sample%s.</p>\n", report->count, report->count == 1 ? "" : "s",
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
    fputs(tail, stream);
}
