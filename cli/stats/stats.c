#include "stats/stats.h"

#include "commands.h"
#include "common/json.h"
#include "common/output.h"
#include "common/table.h"
#include "session/session.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct survey {
    session job;
    bool json;
    const char *html_path;
    stats_report report;
    pthread_mutex_t lock;
} survey;

enum { KEY_JSON = 256, KEY_HTML, KEY_BATCH, KEY_TENSORS };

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
    case KEY_BATCH:
        self->job.batch = true;
        return 0;
    case KEY_TENSORS:
        text_list_add(&self->job.tensor_patterns, text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void start_report(survey *self) {
    const session *job = &self->job;
    size_t count = job->tensors.count;
    self->report = (stats_report){job->model_path, job->sample_count, count, allocate(count, sizeof(tensor_stats))};
    for (size_t i = 0; i < count; i++) {
        tensor_stats *stats = &self->report.tensors[i];
        *stats = stats_start(tosart_program_output(job->program, job->output_count - count + i), job->producers[i],
                             session_producer_name(job, i));
        stats->bins = self->html_path ? allocate(1, sizeof *stats->bins) : NULL;
    }
}

static void receive_sample(void *user, size_t sample, void *const *outputs) {
    (void)sample;
    survey *self = user;
    outputs += self->job.output_count - self->report.count;
    for (size_t i = 0; i < self->report.count; i++) {
        histogram bins;
        tally part = stats_measure(&self->report.tensors[i], outputs[i], &bins);
        pthread_mutex_lock(&self->lock);
        stats_merge(&self->report.tensors[i], &part, &bins);
        pthread_mutex_unlock(&self->lock);
    }
}

static json_t *tensor_json(const tensor_stats *stats) {
    const summary *values = &stats->total.values;
    int headroom = stats_headroom(stats);
    json_t *entry = json_tensor(&stats->tensor);
    json_object_update_new(entry,
                           json_pack("{ss so so so sf sf sf so sI sI}", "operator", stats->producer, "min",
                                     values->finite ? json_real(values->least) : json_null(), "max",
                                     values->finite ? json_real(values->most) : json_null(), "mean",
                                     json_finite(values->sum / (double)values->finite), "saturated",
                                     stats_saturated(stats), "saturated_low", stats_share(stats, stats->total.at_least),
                                     "saturated_high", stats_share(stats, stats->total.at_most), "headroom_bits",
                                     headroom < 0 ? json_null() : json_integer(headroom), "nans",
                                     (json_int_t)values->nans, "infinities", (json_int_t)values->infinities));
    return entry;
}

static void print_as_json(const stats_report *report) {
    json_t *tensors = json_array();
    for (size_t i = 0; i < report->count; i++)
        json_array_append_new(tensors, tensor_json(&report->tensors[i]));
    print_json(json_pack("{so sI so}", "model", json_text(report->model_path), "samples", (json_int_t)report->samples,
                         "tensors", tensors));
}

static void add_row(table *rows, const tensor_stats *stats) {
    const summary *values = &stats->total.values;
    int headroom = stats_headroom(stats);
    table_add(rows, "%s", stats->tensor.name);
    table_add(rows, "%s", stats->producer);
    table_add(rows, "%s", tensor_text(&stats->tensor).text);
    table_add(rows, values->finite ? "%.*g" : "-", stats_digits(stats), values->least);
    table_add(rows, values->finite ? "%.*g" : "-", stats_digits(stats), values->most);
    table_add(rows, "%.2f%%", 100 * stats_share(stats, stats->total.at_least));
    table_add(rows, "%.2f%%", 100 * stats_share(stats, stats->total.at_most));
    table_add(rows, headroom < 0 ? "-" : "%d bits", headroom);
    table_add(rows, values->nans ? "%zu" : "-", values->nans);
}

static void print_as_table(const stats_report *report) {
    table rows = table_start("lllrrrrrr", (const char *[]){"tensor", "operator", "type", "min", "max", "saturated low",
                                                           "high", "headroom", "NaN"});
    for (size_t i = 0; i < report->count; i++)
        add_row(&rows, &report->tensors[i]);
    table_print(&rows);
}

int stats_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"json", KEY_JSON, 0, 0, "Print JSON in place of the table", 0},
        {"html", KEY_HTML, "FILE", 0, "Write one self-contained page with plots in place of the table", 0},
        {"batch", KEY_BATCH, 0, 0, "Treat each input's extra leading axis as samples, and report on them all", 0},
        {"tensors", KEY_TENSORS, "GLOB", 0, "Only the tensors whose names match; may be repeated", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &session_argp}, {0}};
    static const struct argp parser = {
        options, parse_option, "MODEL [INPUT.npy | NAME=INPUT.npy | INPUTS.npz]...",
        "Report each tensor's range, its share of values at the ends of its type's range (saturated), and how many "
        "bits its sums leave unused (headroom).",
        .children = children};
    survey self = {.lock = PTHREAD_MUTEX_INITIALIZER};
    argp_parse(&parser, argc, argv, 0, NULL, &self);
    if (self.job.tensor_patterns.count == 0)
        text_list_add(&self.job.tensor_patterns, "*");

    session_load(&self.job);
    session_bind_inputs(&self.job);
    session_select_tensors(&self.job);
    FILE *page = self.html_path ? output_open(self.html_path) : NULL;
    session_prepare(&self.job);
    start_report(&self);
    session_run_samples(&self.job, false, receive_sample, &self);
    if (page)
        stats_write_html(&self.report, page);
    output_commit();
    if (self.json)
        print_as_json(&self.report);
    else if (!page)
        print_as_table(&self.report);

    for (size_t i = 0; i < self.report.count; i++)
        free(self.report.tensors[i].bins);
    free(self.report.tensors);
    session_close(&self.job);
    return 0;
}
