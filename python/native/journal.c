#include "journal.h"

#include "base/error.h"

/* These bound the cost of noting a run, and of the runs that a failure repeats. Large variables, such as a decoder's
 * cache, raise the bounds, so that copying them stays a small share of the time. */
enum { MOST_RUNS = 1024, NOTED_INPUT_BYTES = 64 << 10 };
static const double noted_seconds = 0.02, seconds_for_each_variable_byte = 1e-8;

struct journal {
    const tosart_program *program;
    size_t input_count, output_count, variable_count;
    size_t *input_bytes, *variable_bytes;
    void **buffers; /* for a repeated run's inputs and outputs */
    char *variables;
    char *inputs, *end; /* of the noted runs */
    bool is_current;    /* the copy and the noted runs together give the context's variables */
    size_t runs, capacity;
    double seconds, most_seconds;
};

typedef tosart_tensor_info tensor_at(const tosart_program *program, size_t index);

/* `sizes` may be NULL. */
static size_t measure(const tosart_program *program, tensor_at *describe, size_t count, size_t *sizes) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = describe(program, i).bytes;
        total += bytes;
        if (sizes)
            sizes[i] = bytes;
    }
    return total;
}

journal *journal_create(const tosart_program *program, bool can_replay) {
    size_t inputs = tosart_program_input_count(program), outputs = tosart_program_output_count(program);
    size_t variables = tosart_program_variable_count(program);
    size_t run_bytes = measure(program, tosart_program_input, inputs, NULL);
    size_t state_bytes = measure(program, tosart_program_variable, variables, NULL);
    size_t most_bytes = NOTED_INPUT_BYTES + state_bytes / 2;
    size_t capacity = run_bytes <= most_bytes / MOST_RUNS ? MOST_RUNS : most_bytes / run_bytes;
    if (!can_replay)
        capacity = 0;

    size_t table_bytes = (inputs + variables) * sizeof(size_t) + (inputs + outputs) * sizeof(void *);
    journal *self = PyMem_Malloc(sizeof *self + table_bytes + state_bytes + capacity * run_bytes);
    if (!self)
        return (journal *)PyErr_NoMemory();
    *self = (journal){program, inputs, outputs, variables, .capacity = capacity};
    self->most_seconds = noted_seconds + seconds_for_each_variable_byte * (double)state_bytes;
    self->input_bytes = (size_t *)(self + 1);
    self->variable_bytes = self->input_bytes + inputs;
    self->buffers = (void **)(self->variable_bytes + variables);
    self->variables = (char *)(self->buffers + inputs + outputs);
    self->inputs = self->variables + state_bytes;
    measure(program, tosart_program_input, inputs, self->input_bytes);
    measure(program, tosart_program_variable, variables, self->variable_bytes);
    return self;
}

void journal_forget(journal *self) {
    self->is_current = false;
}

tosart_status journal_begin(journal *self, tosart_context *context, tosart_error *error) {
    if (self->is_current)
        return TOSART_OK;
    char *copy = self->variables;
    for (size_t i = 0; i < self->variable_count; copy += self->variable_bytes[i++])
        TRY(tosart_context_read_variable(context, i, copy, error));
    self->is_current = true;
    self->runs = 0;
    self->seconds = 0;
    self->end = self->inputs;
    return TOSART_OK;
}

void journal_commit(journal *self, void *const *inputs, double seconds) {
    self->seconds += seconds;
    if (self->runs == self->capacity || self->seconds > self->most_seconds) {
        journal_forget(self);
        return;
    }
    for (size_t i = 0; i < self->input_count; self->end += self->input_bytes[i++])
        memcpy(self->end, inputs[i], self->input_bytes[i]);
    self->runs++;
}

static tosart_status replay(journal *self, tosart_context *context, tosart_error *error) {
    const void *const *inputs = (const void *const *)self->buffers;
    void *const *outputs = self->buffers + self->input_count;
    char *noted = self->inputs;
    for (size_t run = 0; run < self->runs; run++) {
        for (size_t i = 0; i < self->input_count; noted += self->input_bytes[i++])
            self->buffers[i] = noted;
        tosart_status status = tosart_context_run(context, inputs, outputs, error);
        /* A Ctrl-C that came too late for the failed run cancels the next before its first step. */
        if (status == TOSART_CANCELLED)
            status = tosart_context_run(context, inputs, outputs, error);
        TRY(status);
    }
    return TOSART_OK;
}

tosart_status journal_roll_back(journal *self, tosart_context *context, tosart_error *error) {
    const char *copy = self->variables;
    for (size_t i = 0; i < self->variable_count; copy += self->variable_bytes[i++])
        TRY(tosart_context_write_variable(context, i, copy, error));

    char *scratch = PyMem_Malloc(measure(self->program, tosart_program_output, self->output_count, NULL));
    if (!scratch)
        return fail(error, TOSART_NO_MEMORY, "out of memory");
    char *output = scratch;
    for (size_t i = 0; i < self->output_count; output += tosart_program_output(self->program, i++).bytes)
        self->buffers[self->input_count + i] = output;
    tosart_status status = replay(self, context, error);
    PyMem_Free(scratch);
    return status;
}
