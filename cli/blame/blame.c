#include "blame/blame.h"

#include "commands.h"
#include "common/model_kind.h"
#include "common/output.h"
#include "common/progress.h"
#include "session/session.h"

#include <limits.h>
#include <stdlib.h>

typedef struct inquiry {
    session job; /* the float model and the arrays */
    const char *quantized_path, *html_path;
    bool json, all;
    tosart_load_options quantized_load;
    tosart_blame_options options;
    size_t next_sample;
} inquiry;

enum { KEY_BATCH = 256, KEY_SHAPE, KEY_INPUT_SCALE, KEY_THREADS, KEY_ALL, KEY_JSON, KEY_HTML };

static void take_argument(inquiry *self, const char *text) {
    if (!self->job.model_path)
        self->job.model_path = text;
    else if (!self->quantized_path)
        self->quantized_path = text;
    else
        text_list_add(&self->job.arguments, text);
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    inquiry *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->job.load;
        return 0;
    case ARGP_KEY_ARG:
        take_argument(self, text);
        return 0;
    case ARGP_KEY_END:
        if (!self->quantized_path)
            argp_error(state, "a FLOAT and a QUANTIZED model are needed");
        return 0;
    case KEY_BATCH:
        self->job.sampling = BATCH;
        return 0;
    case KEY_SHAPE:
        text_list_add(&self->job.shapes, text);
        return 0;
    case KEY_INPUT_SCALE:
        self->options.input_scale = parse_real("--input-scale", text);
        if (self->options.input_scale <= 0)
            die("--input-scale must be above 0, not %s", text);
        return 0;
    case KEY_THREADS:
        self->options.threads = (int)parse_integer("--threads", text, 1, INT_MAX);
        return 0;
    case KEY_ALL:
        self->all = true;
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

static tosart_status read_sample(void *user, void *const *inputs, bool *is_done, tosart_error *error) {
    inquiry *self = user;
    const session *job = &self->job;
    size_t sample = self->next_sample++;
    *is_done = sample == job->sample_count;
    if (*is_done)
        return TOSART_OK;
    progress_show("samples", sample, job->sample_count);
    for (size_t i = 0; i < job->input_count; i++) {
        const input_source *source = &job->sources[i];
        if (!source->has_samples)
            TRY(npy_read(&source->array, &job->input_encodings[i], 0, source->array.stored.count, inputs[i], error));
    }
    return session_read_sample(job, sample, inputs, error);
}

static const tosart_blame_report *find_blame(inquiry *self) {
    session *job = &self->job;
    tosart_model *quantized = load_model(self->quantized_path, &self->quantized_load);
    tosart_input *inputs = session_program_inputs(job);
    self->options.inputs = inputs;
    self->options.input_count = job->input_count;
    self->options.read_sample = read_sample;
    self->options.user = self;
    const tosart_blame_report *report = NULL;
    tosart_error error;
    tosart_status status = tosart_blame(job->model, quantized, &self->options, &report, &error);
    progress_clear();
    release_program_inputs(inputs, job->input_count);
    tosart_model_release(quantized);
    or_exit(status, &error);
    return report;
}

int blame_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"batch", KEY_BATCH, 0, 0, "Treat each input's extra leading axis as samples", 0},
        {"shape", KEY_SHAPE, "NAME=1,224,224,3", 0, "Shape of one sample, where its file leaves that open", 0},
        {"input-scale", KEY_INPUT_SCALE, "S", 0, "Scale of the quantized input, where its file has none (fitted)", 0},
        {"threads", KEY_THREADS, "N", 0, "Threads (one for each CPU)", 0},
        {"all", KEY_ALL, 0, 0, "List every layer, and the unpaired tensors", 0},
        {"json", KEY_JSON, 0, 0, "Print JSON in place of the table", 0},
        {"html", KEY_HTML, "FILE", 0, "Write one self-contained page with plots in place of the table", 0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &model_argp}, {0}};
    static const struct argp parser = {
        options, parse_option, "FLOAT QUANTIZED [INPUT.npy | NAME=INPUT.npy | INPUTS.npz]...",
        "Rank the layers of a quantized model by their harm to its outputs, and name those to blame with a cause and "
        "a remedy. The inputs are real values, as FLOAT takes them.\v"
        "Each figure in dB is a signal-to-noise ratio. `output' is that of the outputs if the layer alone were "
        "quantized, and `harm' its share of all such errors. `own' compares it with its float twin on the same "
        "inputs, and `accumulated' with the float model. `levels' are those that its median and widest channel use.",
        .children = children};
    inquiry self = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &self);
    self.quantized_load = self.job.load;
    share_signature(self.job.model_path, &self.job.load, self.quantized_path, &self.quantized_load);
    session_load(&self.job);
    session_bind_inputs(&self.job);
    output_protect(self.quantized_path);
    FILE *page = self.html_path ? output_open(self.html_path) : NULL;
    blame_findings found = {self.job.model_path, self.quantized_path, find_blame(&self)};
    if (page)
        blame_write_html(&found, page);
    output_commit();
    if (self.json)
        blame_print_json(&found);
    else if (!page)
        blame_print_table(&found, self.all);
    tosart_blame_release(found.report);
    session_close(&self.job);
    return 0;
}
