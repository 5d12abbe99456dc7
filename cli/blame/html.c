#include "blame/blame.h"
#include "common/page.h"

#include <math.h>

#define PLOTTED_DB 60.0

typedef double layer_height(const tosart_layer *layer);

static double harm_height(const tosart_layer *layer) {
    return layer->harm;
}

static double sqnr_height(double sqnr) {
    return fmin(fmax(sqnr / PLOTTED_DB, 0.02), 1);
}

static double own_height(const tosart_layer *layer) {
    return sqnr_height(layer->own_sqnr);
}

static double accumulated_height(const tosart_layer *layer) {
    return sqnr_height(layer->accumulated_sqnr);
}

static void write_plot(FILE *stream, const tosart_blame_report *report, const char *title, const char *caption,
                       const char *top, layer_height *height_of) {
    page_start_plot(stream, title, caption, top, report->layer_count);
    for (size_t i = 0; i < report->layer_count; i++) {
        const tosart_layer *layer = &report->layers[i];
        double height = height_of(layer);
        bool is_blamed = layer->cause != TOSART_CAUSE_NONE;
        page_bar(stream, layer->position, i, layer->name, is_blamed ? 0 : height, is_blamed ? height : 0);
    }
    page_finish_plot(stream);
}

static void write_verdict(FILE *stream, const tosart_blame_report *report) {
    for (size_t i = 0; i < report->layer_count; i++) {
        if (report->layers[i].cause == TOSART_CAUSE_NONE)
            continue;
        fprintf(stream, "<p class=verdict><a href=#t%zu><b>", i);
        page_text(stream, report->layers[i].name);
        fputs("</b></a>: ", stream);
        page_text(stream, report->layers[i].advice);
        fputs(".</p>\n", stream);
    }
    if (count_blamed(report) == 0)
        fprintf(stream, "<p class=verdict><b>Verdict:</b> %s.</p>\n", acquittal(report));
}

/* One bar a channel, against all the levels of the type. */
static void write_levels(FILE *stream, const tosart_layer *layer) {
    if (layer->channel_count == 0)
        return;
    double all = ldexp(1, tosart_type_describe(layer->type).bits);
    fprintf(stream, "<svg viewBox='0 0 %zu 99' preserveAspectRatio=none><path d='M0 99", layer->channel_count);
    for (size_t channel = 0; channel < layer->channel_count; channel++)
        fprintf(stream, "V%.0fh1", 99 - ceil(99 * layer->levels[channel] / all));
    fputs("V99z'/></svg>", stream);
}

static void write_row(FILE *stream, const tosart_layer *layer, size_t row) {
    fprintf(stream, "<tr id=t%zu><td><span>", row);
    page_text(stream, layer->name);
    fputs("</span><small>", stream);
    page_text(stream, layer->source);
    fprintf(stream, "</small><td>%s<td>%s", layer_operator(layer), tosart_type_name(layer->type));
    fprintf(stream, "<td%s>", layer->cause == TOSART_CAUSE_NONE ? "" : " class=bad");
    page_text(stream, harm_text(layer).text);
    fprintf(stream, "<td>%s<td>%s<td>%s", sqnr_text(layer->output_sqnr).text, sqnr_text(layer->own_sqnr).text,
            sqnr_text(layer->accumulated_sqnr).text);
    fprintf(stream, "<td>%.2f%%<td>%s<td>", 100 * layer->clipped, levels_text(layer).text);
    write_levels(stream, layer);
    fputc('\n', stream);
}

void blame_write_html(const blame_findings *found, FILE *stream) {
    const tosart_blame_report *report = found->report;
    page_start(stream, found->quantized_path);
    fputs("<p>Against ", stream);
    page_text(stream, found->float_path);
    fprintf(stream, ": %s.</p>\n", blame_summary(report).text);
    write_verdict(stream, report);
    write_plot(stream, report, "Harm",
               "Each layer's share of the error at the outputs, in the order of computation. Orange is to blame.",
               "100%", harm_height);
    write_plot(stream, report, "Own SQNR", "Each layer against its float twin on the same inputs. Higher is better.",
               "60 dB", own_height);
    write_plot(stream, report, "Accumulated SQNR", "Each layer against the float model, with all earlier errors.",
               "60 dB", accumulated_height);
    fputs("<h2>Layers</h2>\n<p>The most harmful first. Output is the SQNR of the outputs if that layer alone were "
          "quantized. Levels are those of the median channel and the widest, and then of each.</p>\n"
          "<input type=search aria-label=Filter placeholder='Filter by name, source or operator'>\n"
          "<table><thead><tr><th>Layer<th>Operator<th>Type<th>Harm<th>Output<th>Own<th>Accumulated<th>Clipped"
          "<th>Levels<th></thead><tbody>\n",
          stream);
    for (size_t i = 0; i < report->layer_count; i++)
        write_row(stream, &report->layers[i], i);
    page_finish(stream);
}
