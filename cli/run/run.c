/* tosart run */
#include "commands.h"
#include "common/output.h"
#include "common/report.h"
#include "run/result.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct run {
    session job;
    bool check, real, as_unsigned, with_inputs;
    result_set results;
    pthread_mutex_t lock; /* for the files */
} run;

enum { KEY_CHECK = 256, KEY_REAL, KEY_UNSIGNED, KEY_FORMAT, KEY_INPUTS };

static const file_format *parse_format(const char *text) {
    static const file_format *const formats[] = {&npy_format, &raw_format, &hex_format, &c_format};
    const char *names[LENGTH(formats) + 1] = {0};
    for (size_t i = 0; i < LENGTH(formats); i++)
        names[i] = formats[i]->name;
    return formats[parse_choice("--format", text, names)];
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    run *self = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &self->job;
        return 0;
    case 'o':
        self->results.folder = text;
        return 0;
    case KEY_CHECK:
        self->check = true;
        return 0;
    case KEY_REAL:
        self->real = true;
        return 0;
    case KEY_UNSIGNED:
        self->as_unsigned = true;
        return 0;
    case KEY_FORMAT:
        self->results.format = parse_format(text);
        return 0;
    case KEY_INPUTS:
        self->with_inputs = true;
        return 0;
    case ARGP_KEY_END:
        if (self->results.format != &npy_format && !self->results.folder)
            argp_error(state, "--format needs a folder: give -o DIR");
        if (self->with_inputs && self->results.format == &npy_format)
            argp_error(state, "--inputs needs --format raw, hex or c; --tensors NAME gives an input as a .npy file");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* A .npy file keeps the type that the model declares, unless the user asks for the unsigned one. */
static tosart_encoding encoding_for_user(const run *self, const result *output) {
    tosart_encoding encoding = *output->encoding;
    if (output->is_dequantized)
        return (tosart_encoding){.name = encoding.name, .type = TOSART_FP32};
    if (self->as_unsigned || self->results.format != &npy_format) {
        encoding.type = tosart_value_type(&encoding);
        encoding.is_unsigned = false;
    }
    return encoding;
}

static void add_result(run *self, result_role role, size_t number, tosart_tensor_info tensor,
                       const tosart_encoding *encoding) {
    result *output = &self->results.items[self->results.count++];
    *output = (result){.role = role,
                       .number = number,
                       .tensor = tensor,
                       .encoding = encoding,
                       .is_dequantized = self->real && role != ROLE_INPUT && encoding->quantization.count,
                       .count = element_count(tensor.rank, tensor.dims)};
    file_heading *heading = &output->heading;
    heading->encoding = encoding_for_user(self, output);
    heading->samples = self->job.sample_count;
    if (self->job.sampling != ONE_RUN)
        heading->dims[heading->rank++] = (int64_t)heading->samples;
    for (int axis = 0; axis < tensor.rank; axis++)
        heading->dims[heading->rank++] = tensor.dims[axis];
}

/* In the order of the program's outputs, and then of its inputs. */
static void list_results(run *self) {
    const session *job = &self->job;
    size_t model_outputs = job->output_count - job->tensors.count;
    self->results.items = allocate(job->output_count + job->input_count, sizeof(result));
    for (size_t i = 0; i < job->output_count; i++) {
        tosart_tensor_info tensor = tosart_program_output(job->program, i);
        if (i < model_outputs)
            add_result(self, ROLE_OUTPUT, i, tensor, &job->output_encodings[i]);
        else
            add_result(self, ROLE_TENSOR, i - model_outputs, tensor, &job->output_encodings[i]);
    }
    for (size_t i = 0; self->with_inputs && i < job->input_count; i++)
        add_result(self, ROLE_INPUT, i, tosart_program_input(job->program, i), &job->input_encodings[i]);
}

/* Indices and floats pass through --real as they are, but a model that has lost its scales must not seem to. */
static void require_scales(const run *self) {
    const result *unscaled = NULL;
    for (size_t i = 0; i < self->job.output_count; i++) {
        const result *output = &self->results.items[i];
        tosart_type_info type = tosart_type_describe(output->tensor.type);
        if (output->is_dequantized)
            return;
        if (!unscaled && type.is_integer && (type.bits == 8 || type.bits == 16))
            unscaled = output;
    }
    if (unscaled)
        die("%s: --real needs a scale for '%s', and the file records none", self->job.model_path,
            unscaled->tensor.name);
}

static void mention_unsigned(const result_set *results) {
    for (const result *output = results->items; output < results->items + results->count; output++) {
        if (output->role == ROLE_OUTPUT && output->heading.encoding.is_unsigned)
            warn_user("%s holds unsigned values as %s, which the model declares; --unsigned writes them as %s",
                      output->path, tosart_type_name(output->tensor.type),
                      tosart_type_name(tosart_value_type(output->encoding)));
    }
}

static void deliver(run *self, result *output, size_t sample, const void *elements) {
    if (!self->results.folder) {
        summarize_sample(output, sample, elements);
        return;
    }
    pthread_mutex_lock(&self->lock);
    write_sample(&self->results, output, sample, elements);
    pthread_mutex_unlock(&self->lock);
}

static void receive_sample(void *user, size_t sample, const runner *done) {
    run *self = user;
    for (size_t i = 0; i < self->results.count; i++) {
        result *output = &self->results.items[i];
        const void *elements = output->role == ROLE_INPUT ? done->inputs[output->number] : done->outputs[i];
        float *values = output->is_dequantized ? dequantize(output->encoding, elements, output->count) : NULL;
        deliver(self, output, sample, values ? values : elements);
        free(values);
    }
}

static void run_to_files(run *self) {
    plan_files(&self->results);
    session_run_samples(&self->job, self->check, receive_sample, self);
    write_tensor_list(&self->results);
    output_commit();
    mention_unsigned(&self->results);
    for (size_t i = 0; i < self->results.count; i++)
        free(self->results.items[i].path);
}

static void run_to_summaries(run *self) {
    session_run_samples(&self->job, self->check, receive_sample, self);
    for (size_t i = 0; i < self->results.count; i++)
        print_summary(&self->job, &self->results.items[i]);
}

int run_command(int argc, char **argv) {
    static const struct argp_option options[] = {
        {"output", 'o', "DIR", 0,
         "Write DIR/output-N.npy, and for --tensors DIR/tensor-NAME.npy and DIR/tensors.json; otherwise print a "
         "summary",
         0},
        {"format", KEY_FORMAT, "FORMAT", 0, "npy (the default); or raw, hex or c, for a test bench or firmware", 0},
        {"inputs", KEY_INPUTS, 0, 0, "With --format, also write DIR/input-N as the model got it", 0},
        {"real", KEY_REAL, 0, 0, "Give each quantized result as float32, by its scale and zero point", 0},
        {"unsigned", KEY_UNSIGNED, 0, 0, "Give an int8 or int16 result that is unsigned as uint8 or uint16", 0},
        {"check", KEY_CHECK, 0, 0, "Compare every step with the reference interpreter, and name the first that differs",
         0},
        {0},
    };
    static const struct argp_child children[] = {{.argp = &sampled_session_argp}, {0}};
    static const struct argp parser = {options, parse_option, SESSION_ARGUMENTS,
                                       "Run a .tosa, .tflite or .pte model. Arrays without a name go to the remaining "
                                       "inputs in the model's order. Floats "
                                       "for a quantized input are real values.",
                                       .children = children};
    run self = {.job.tensors_suffice = true, .results.format = &npy_format, .lock = PTHREAD_MUTEX_INITIALIZER};
    self.results.job = &self.job;
    argp_parse(&parser, argc, argv, 0, NULL, &self);

    session_load(&self.job);
    session_bind_inputs(&self.job);
    session_select_tensors(&self.job);
    if (self.results.folder)
        output_folder(self.results.folder);
    session_prepare(&self.job);
    list_results(&self);
    if (self.real)
        require_scales(&self);
    if (self.results.folder)
        run_to_files(&self);
    else
        run_to_summaries(&self);
    if (self.check)
        say("check: every step matches the reference interpreter");
    free(self.results.items);
    session_close(&self.job);
    return 0;
}
