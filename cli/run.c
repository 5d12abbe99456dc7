#include "arrays/summary.h"
#include "commands.h"
#include "common/json.h"
#include "common/output.h"
#include "common/report.h"
#include "session/session.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define SHOWN_VALUES 16
#define MAX_FILE_STEM 200

typedef struct result {
    tosart_tensor_info tensor;
    int64_t dims[TOSART_MAX_RANK + 1]; /* with the samples' axis, if any */
    int rank;
    char *path; /* NULL where a summary is printed instead */
    FILE *stream;
    off_t data_start;
    summary summary;
    double shown[SHOWN_VALUES];
} result;

typedef struct run {
    session job;
    const char *folder;
    bool check;
    result *results;
    pthread_mutex_t lock;
} run;

enum { KEY_CHECK = 256, KEY_BATCH, KEY_TENSORS };

static error_t parse_option(int key, char *text, struct argp_state *state) {
    run *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->job;
        return 0;
    case 'o':
        self->folder = text;
        return 0;
    case KEY_CHECK:
        self->check = true;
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

/* Other bytes than these become %XX, so that no two names share a file and none leaves the folder. */
static char *tensor_path(const char *folder, const char *name, size_t index) {
    char stem[MAX_FILE_STEM + 32] = "", *end = stem;
    for (; *name && end < stem + MAX_FILE_STEM; name++) {
        unsigned char byte = (unsigned char)*name;
        end += sprintf(end, isalnum(byte) || strchr("._-", byte) ? "%c" : "%%%02X", byte);
    }
    if (*name)
        sprintf(end, "~%zu", index);
    return format_text("%s/tensor-%s.npy", folder, stem);
}

static size_t model_outputs(const run *self) {
    return self->job.output_count - self->job.tensors.count;
}

static void write_tensor_list(const run *self) {
    json_t *list = json_array();
    for (size_t i = 0; i < self->job.tensors.count; i++) {
        const result *output = &self->results[model_outputs(self) + i];
        json_t *entry = json_tensor(&output->tensor);
        json_object_set_new(entry, "operator", json_string(session_producer_name(&self->job, i)));
        json_object_set_new(entry, "file", json_string(basename(output->path)));
        json_array_append_new(list, entry);
    }
    char *path = format_text("%s/tensors.json", self->folder);
    write_json(list, output_open(path));
    free(path);
}

/* A batch keeps a file open for each result. */
static void allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void start_result(const run *self, size_t index, result *output) {
    const session *job = &self->job;
    output->tensor = tosart_program_output(job->program, index);
    output->rank = job->batch + output->tensor.rank;
    output->dims[0] = (int64_t)job->sample_count;
    for (int axis = 0; axis < output->tensor.rank; axis++)
        output->dims[job->batch + axis] = output->tensor.dims[axis];
    if (!self->folder)
        return;
    output->path = index < model_outputs(self) ? format_text("%s/output-%zu.npy", self->folder, index)
                                               : tensor_path(self->folder, output->tensor.name, index);
    if (!job->batch)
        return;
    if (output->tensor.block_size)
        fail("%s: '%s' is block-scaled, and --batch takes only plain tensors", job->model_path, output->tensor.name);
    output->stream = output_open(output->path);
    npy_write_header(output->stream, output->tensor.type, output->rank, output->dims);
    output->data_start = ftello(output->stream);
}

static void add_to_summary(run *self, result *output, size_t sample, const void *data) {
    size_t count = element_count(output->tensor.rank, output->tensor.dims);
    summary part = summarize(output->tensor.type, data, count, sample * count);
    if (sample * count < SHOWN_VALUES) {
        size_t room = SHOWN_VALUES - sample * count;
        tosart_to_doubles(output->tensor.type, data, count < room ? count : room, output->shown + sample * count);
    }
    pthread_mutex_lock(&self->lock);
    summary_merge(&output->summary, &part);
    pthread_mutex_unlock(&self->lock);
}

static void write_sample(run *self, const result *output, size_t sample, const void *data) {
    size_t bytes = output->tensor.bytes;
    pthread_mutex_lock(&self->lock);
    if (fseeko(output->stream, output->data_start + (off_t)(sample * bytes), SEEK_SET) != 0 ||
        fwrite(data, 1, bytes, output->stream) != bytes)
        fail("%s: cannot write: %s", output->path, strerror(errno));
    pthread_mutex_unlock(&self->lock);
}

static void receive_sample(void *user, size_t sample, void *const *outputs) {
    run *self = user;
    for (size_t i = 0; i < self->job.output_count; i++) {
        result *output = &self->results[i];
        if (output->stream)
            write_sample(self, output, sample, outputs[i]);
        else if (output->path)
            write_tensor(output->path, &output->tensor, outputs[i]);
        else
            add_to_summary(self, output, sample, outputs[i]);
    }
}

static void print_heading(const run *self, size_t index) {
    const result *output = &self->results[index];
    const char *type = tosart_type_name(output->tensor.type), *location = output->tensor.location;
    short_text shape = shape_text(output->rank, output->dims);
    if (index < model_outputs(self)) {
        say("output %zu: '%s' %s %s", index, output->tensor.name, type, shape.text);
        return;
    }
    say("tensor '%s' %s %s, from %s", output->tensor.name, type, shape.text,
        session_producer_name(&self->job, index - model_outputs(self)));
    if (location && *location)
        say("  location: %s", location);
}

static void print_values(const result *output) {
    const summary *total = &output->summary;
    size_t count = element_count(output->rank, output->dims);
    int digits = is_integer_type(output->tensor.type) ? 19 : 6;
    if (total->finite)
        say("  min %.*g, max %.*g at index %zu, mean %g", digits, total->least, digits, total->most, total->most_at,
            total->sum / (double)total->finite);
    if (total->finite < count)
        say("  %zu NaN, %zu infinite", total->nans, total->infinities);
    printf("  values:");
    for (size_t i = 0; i < count && i < SHOWN_VALUES; i++)
        printf(" %.*g", digits, output->shown[i]);
    puts(count > SHOWN_VALUES ? " ..." : "");
}

int run_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"output", 'o', "DIR", 0, "Write DIR/output-N.npy, making DIR; otherwise print a summary", 0},
        {"check", KEY_CHECK, 0, 0, "Compare every step with the reference interpreter, and name the first that differs",
         0},
        {"batch", KEY_BATCH, 0, 0, "Treat each input's extra leading axis as samples, and spread them over the cores",
         0},
        {"tensors", KEY_TENSORS, "GLOB", 0,
         "Also give the tensors whose names match, as DIR/tensor-NAME.npy with a list in DIR/tensors.json; may be "
         "repeated",
         0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &session_argp}, {0}};
    static const struct argp parser = {
        options, parse_option, "MODEL [INPUT.npy | NAME=INPUT.npy | INPUTS.npz]...",
        "Run a model. Arrays without a name go to the remaining inputs in the model's order.", .children = children};
    run self = {.lock = PTHREAD_MUTEX_INITIALIZER};
    argp_parse(&parser, argc, argv, 0, NULL, &self);

    session_load(&self.job);
    session_bind_inputs(&self.job);
    session_select_tensors(&self.job);
    if (self.folder)
        output_folder(self.folder);
    allow_many_files();
    session_prepare(&self.job);
    self.results = allocate(self.job.output_count, sizeof *self.results);
    for (size_t i = 0; i < self.job.output_count; i++)
        start_result(&self, i, &self.results[i]);
    session_run_samples(&self.job, self.check, receive_sample, &self);
    if (self.folder && self.job.tensors.count)
        write_tensor_list(&self);
    output_commit();

    for (size_t i = 0; i < self.job.output_count; i++) {
        if (!self.folder) {
            print_heading(&self, i);
            print_values(&self.results[i]);
        }
        free(self.results[i].path);
    }
    if (self.check)
        say("check: every step matches the reference interpreter");
    free(self.results);
    session_close(&self.job);
    return 0;
}
