#include "blame/blame.h"
#include "common/json.h"
#include "common/table.h"

#include <math.h>

enum { SHOWN_LAYERS = 15, POOR_OUTPUT_DB = 20 };

short_text sqnr_text(double sqnr) {
    short_text result = {"exact"};
    if (sqnr != INFINITY)
        snprintf(result.text, sizeof result.text, "%.1f dB", sqnr);
    return result;
}

short_text harm_text(const tosart_layer *layer) {
    short_text result;
    if (*layer->charged_to)
        snprintf(result.text, sizeof result.text, "see %s", layer->charged_to);
    else
        snprintf(result.text, sizeof result.text, "%.1f%%", 100 * layer->harm);
    return result;
}

short_text levels_text(const tosart_layer *layer) {
    short_text result = {"-"};
    int32_t most = 0;
    for (size_t channel = 0; channel < layer->channel_count; channel++)
        most = layer->levels[channel] > most ? layer->levels[channel] : most;
    if (layer->channel_count)
        snprintf(result.text, sizeof result.text, "%d / %d", layer->median_levels, most);
    return result;
}

const char *layer_operator(const tosart_layer *layer) {
    return layer->op == TOSART_OP_UNKNOWN ? "input" : tosart_op_name(layer->op);
}

size_t count_blamed(const tosart_blame_report *report) {
    size_t count = 0;
    for (size_t i = 0; i < report->layer_count; i++)
        count += report->layers[i].cause != TOSART_CAUSE_NONE;
    return count;
}

const char *acquittal(const tosart_blame_report *report) {
    if (isnan(report->output_sqnr))
        return "no layer that could be paired is to blame";
    if (report->output_sqnr < POOR_OUTPUT_DB)
        return "no layer is to blame: small errors add up, so give the whole model more bits, or train it quantized";
    return "no layer is to blame";
}

short_text blame_summary(const tosart_blame_report *report) {
    short_text result;
    snprintf(result.text, sizeof result.text, "%zu sample%s; layers: %zu paired, %zu unpaired; output SQNR: %.64s",
             report->sample_count, report->sample_count == 1 ? "" : "s", report->layer_count, report->unpaired_count,
             isnan(report->output_sqnr) ? "unknown, as the last layer is unpaired"
                                        : sqnr_text(report->output_sqnr).text);
    return result;
}

static void add_row(table *rows, const tosart_layer *layer) {
    table_add(rows, "%s", layer->name);
    table_add(rows, "%s", layer_operator(layer));
    table_add(rows, "%s", harm_text(layer).text);
    table_add(rows, "%s", sqnr_text(layer->output_sqnr).text);
    table_add(rows, "%s", sqnr_text(layer->own_sqnr).text);
    table_add(rows, "%s", sqnr_text(layer->accumulated_sqnr).text);
    table_add(rows, "%.2f%%", 100 * layer->clipped);
    table_add(rows, "%s", levels_text(layer).text);
    table_add(rows, "%s", layer->source);
}

void blame_print_table(const blame_findings *found, bool all) {
    const tosart_blame_report *report = found->report;
    size_t shown = all || report->layer_count < SHOWN_LAYERS ? report->layer_count : SHOWN_LAYERS;
    table rows = table_start("llrrrrrrl", (const char *[]){"layer", "operator", "harm", "output", "own", "accumulated",
                                                           "clipped", "levels", "source"});
    for (size_t i = 0; i < shown; i++)
        add_row(&rows, &report->layers[i]);
    table_print(&rows);
    if (shown < report->layer_count)
        say("and %zu more, which --all shows", report->layer_count - shown);
    for (size_t i = 0; all && i < report->unpaired_count; i++)
        say("unpaired: %s", report->unpaired[i]);
    putchar('\n');
    say("%s", blame_summary(report).text);
    for (size_t i = 0; i < report->layer_count; i++)
        if (report->layers[i].cause != TOSART_CAUSE_NONE)
            say("%s: %s", report->layers[i].name, report->layers[i].advice);
    if (count_blamed(report) == 0)
        say("%s", acquittal(report));
}

static json_t *text_or_null(const char *text) {
    return text && *text ? json_text(text) : json_null();
}

static json_t *layer_json(const tosart_layer *layer) {
    json_t *entry = json_object(), *levels = json_array();
    for (size_t channel = 0; channel < layer->channel_count; channel++)
        json_array_append_new(levels, json_integer(layer->levels[channel]));
    json_object_set_new(entry, "name", json_text(layer->name));
    json_object_set_new(entry, "source", text_or_null(layer->source));
    json_object_set_new(entry, "operator", json_string(layer_operator(layer)));
    json_object_set_new(entry, "cause", text_or_null(tosart_cause_name(layer->cause)));
    json_object_set_new(entry, "advice", text_or_null(layer->advice));
    json_object_set_new(entry, "harm", json_finite(layer->harm));
    json_object_set_new(entry, "charged_to", text_or_null(layer->charged_to));
    json_object_set_new(entry, "output_sqnr_db", json_finite(layer->output_sqnr));
    json_object_set_new(entry, "own_sqnr_db", json_finite(layer->own_sqnr));
    json_object_set_new(entry, "accumulated_sqnr_db", json_finite(layer->accumulated_sqnr));
    json_object_set_new(entry, "clipped", json_finite(layer->clipped));
    json_object_set_new(entry, "position", json_count(layer->position));
    json_object_set_new(entry, "tensor", json_text(layer->tensor));
    json_object_set_new(entry, "float_tensor", json_text(layer->float_tensor));
    json_object_set_new(entry, "type", json_string(tosart_type_name(layer->type)));
    json_object_set_new(entry, "scale", json_finite(layer->scale));
    json_object_set_new(entry, "zero_point", json_integer(layer->zero_point));
    json_object_set_new(entry, "scale_is_fitted", json_boolean(layer->is_scale_fitted));
    json_object_set_new(entry, "levels", levels);
    return entry;
}

void blame_print_json(const blame_findings *found) {
    const tosart_blame_report *report = found->report;
    json_t *object = json_object(), *layers = json_array(), *blamed = json_array();
    for (const tosart_layer *layer = report->layers; layer < report->layers + report->layer_count; layer++) {
        json_array_append_new(layers, layer_json(layer));
        if (layer->cause != TOSART_CAUSE_NONE)
            json_array_append_new(blamed, json_text(layer->name));
    }
    json_object_set_new(object, "float", json_text(found->float_path));
    json_object_set_new(object, "quantized", json_text(found->quantized_path));
    json_object_set_new(object, "samples", json_count(report->sample_count));
    json_object_set_new(object, "output_sqnr_db", json_finite(report->output_sqnr));
    json_object_set_new(object, "blamed", blamed);
    json_object_set_new(object, "layers", layers);
    json_object_set_new(object, "unpaired", json_texts(report->unpaired, report->unpaired_count));
    print_json(object);
}
