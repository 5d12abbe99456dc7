#include "stats/stats.h"

#include "commands.h"
#include "common/json.h"
#include "common/output.h"
#include "common/table.h"
#include "session/session.h"

#include <stdlib.h>

typedef struct survey {
    session job;
    bool json;
    const char *html_path;
    tosart_stats *stats;
} survey;

enum { KEY_JSON = 256, KEY_HTML };

static error_t parse_option(int key, char *text, struct argp_state *state) {
    survey *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->job;
        return 0;
    case KEY_JSON:
        self->json = true;
        return 0;
    case KEY_HTML:
        self->html_path = text;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void receive_sample(void *user, size_t sample, const runner *done) {
    (void)sample;
    survey *self = user;
    tosart_error error;
    or_exit(tosart_stats_add(self->stats, self->job.program, done->outputs, &error), &error);
}

static double share(size_t part, size_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static stats_row make_row(const survey *self, size_t index) {
    const session *job = &self->job;
    size_t output = job->output_count - job->tensors.count + index;
    stats_row row = {.tensor = tosart_program_output(job->program, output),
                     .encoding = job->output_encodings[output],
                     .producer = session_producer_name(job, index),
                     .found = tosart_stats_tensor(self->stats, index)};
    row.tensor.type = row.encoding.type = row.found.type;
    row.encoding.is_unsigned = false;
    row.low_share = share(row.found.saturated_low, row.found.count);
    row.high_share = share(row.found.saturated_high, row.found.count);
    row.digits = tosart_type_describe(row.found.type).is_integer ? 19 : 5;
    return row;
}

static json_t *row_json(const stats_row *row) {
    const tosart_summary *values = &row->found.values;
    int headroom = row->found.headroom_bits;
    json_t *entry = json_encoded_tensor(&row->tensor, &row->encoding);
    json_object_set_new(entry, "operator", json_string(row->producer));
    json_object_set_new(entry, "min", values->finite ? json_real(values->least) : json_null());
    json_object_set_new(entry, "max", values->finite ? json_real(values->most) : json_null());
    json_object_set_new(entry, "mean", json_finite(values->sum / (double)values->finite));
    json_object_set_new(entry, "saturated", json_real(row->low_share + row->high_share));
    json_object_set_new(entry, "saturated_low", json_real(row->low_share));
    json_object_set_new(entry, "saturated_high", json_real(row->high_share));
    json_object_set_new(entry, "headroom_bits", headroom < 0 ? json_null() : json_integer(headroom));
    json_object_set_new(entry, "nans", json_count(values->nans));
    json_object_set_new(entry, "infinities", json_count(values->infinities));
    return entry;
}

static void print_as_json(const stats_report *report) {
    json_t *tensors = json_array();
    for (size_t i = 0; i < report->count; i++)
        json_array_append_new(tensors, row_json(&report->rows[i]));
    print_json(json_pack("{so so so}", "model", json_text(report->model_path), "samples", json_count(report->samples),
                         "tensors", tensors));
}

static void add_row(table *rows, const stats_row *row) {
    const tosart_summary *values = &row->found.values;
    table_add_tensor(rows, &row->tensor);
    table_add(rows, "%s", row->producer);
    table_add(rows, "%s", tensor_text(&row->tensor).text);
    table_add(rows, values->finite ? "%.*g" : "-", row->digits, values->least);
    table_add(rows, values->finite ? "%.*g" : "-", row->digits, values->most);
    table_add(rows, "%.2f%%", 100 * row->low_share);
    table_add(rows, "%.2f%%", 100 * row->high_share);
    table_add(rows, row->found.headroom_bits < 0 ? "-" : "%d bits", row->found.headroom_bits);
    table_add(rows, values->nans ? "%zu" : "-", values->nans);
}

static void print_as_table(const stats_report *report) {
    table rows = table_start("lllrrrrrr", (const char *[]){"tensor", "operator", "type", "min", "max", "saturated low",
                                                           "high", "headroom", "NaN"});
    for (size_t i = 0; i < report->count; i++)
        add_row(&rows, &report->rows[i]);
    table_print(&rows);
}

static void report_findings(const survey *self, FILE *page) {
    const session *job = &self->job;
    stats_report report = {job->model_path, job->sample_count, job->tensors.count, NULL};
    report.rows = allocate(report.count, sizeof *report.rows);
    for (size_t i = 0; i < report.count; i++)
        report.rows[i] = make_row(self, i);
    if (page)
        stats_write_html(&report, page);
    output_commit();
    if (self->json)
        print_as_json(&report);
    else if (!page)
        print_as_table(&report);
    free(report.rows);
}

int stats_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"json", KEY_JSON, 0, 0, "Print JSON in place of the table", 0},
        {"html", KEY_HTML, "FILE", 0, "Write one self-contained page with plots in place of the table", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &sampled_session_argp}, {0}};
    static const struct argp parser = {
        options, parse_option, SESSION_ARGUMENTS,
        "Report each tensor's range, its share of values at the ends of its type's range (saturated), and how many "
        "bits its sums leave unused (headroom), over all samples. Without --tensors it takes every tensor.",
        .children = children};
    survey self = {.job.wants_sums = true};
    session *job = &self.job;
    argp_parse(&parser, argc, argv, 0, NULL, &self);
    job->tensors_suffice = job->tensor_patterns.count > 0;
    if (job->tensor_patterns.count == 0)
        text_list_add(&job->tensor_patterns, "*");

    session_load(job);
    session_bind_inputs(job);
    session_select_tensors(job);
    session_prepare(job);
    FILE *page = self.html_path ? output_open(self.html_path) : NULL;
    tosart_error error;
    or_exit(tosart_stats_create(job->model, job->tensors.items, job->tensors.count, page != NULL, &self.stats, &error),
            &error);
    session_run_samples(job, false, receive_sample, &self);
    report_findings(&self, page);
    tosart_stats_release(self.stats);
    session_close(job);
    return 0;
}
