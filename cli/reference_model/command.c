/* tosart reference-model: Arm's tosa_reference_model, on the optimised path. */
#include "arrays/array_file.h"
#include "commands.h"
#include "common/graph.h"
#include "common/options.h"
#include "common/output.h"
#include "common/report.h"
#include "reference_model/json_graph.h"
#include "reference_model/log.h"
#include "reference_model/packed_arrays.h"

#include <stdlib.h>
#include <string.h>
#include <tosart/verify.h>

typedef struct test {
    request job;
    FILE *log;
    tosart_model *model;
    size_t input_count, output_count;
    tosart_input *inputs;
    input_shape *shapes;
    void **input_data;
    const char **dumped; /* the names of the tensors that follow the outputs */
    size_t dumped_count;
} test;

/* Scripts search for these lines. A failure that says nothing of the graph, such as a missing file, has none. */
static void judge(tosart_status status, const tosart_error *error) {
    if (status == TOSART_OK)
        return;
    warn_user("%s", error->message);
    if (status == TOSART_UNPREDICTABLE)
        fputs("Graph result: UNPREDICTABLE.\n", stderr);
    else if (status == TOSART_INVALID_GRAPH || status == TOSART_INVALID_FILE || status == TOSART_UNSUPPORTED)
        fputs("Graph result: ERROR.\n", stderr);
    exit(exit_code(status));
}

static void load(test *self) {
    request *job = &self->job;
    tosart_error error;
    if (is_json_graph(job->model_path)) {
        file_bytes compiled = compile_json_graph(job->model_path, job->schema_path);
        job->load.name = job->model_path;
        judge(tosart_model_load_memory(compiled.data, compiled.size, &job->load, &self->model, &error), &error);
        file_close(&compiled);
    } else {
        judge(tosart_model_load_file(job->model_path, &job->load, &self->model, &error), &error);
    }
    self->input_count = tosart_model_input_count(self->model);
    self->output_count = tosart_model_output_count(self->model);
}

/* The graph's verdict comes before any complaint about its inputs, which a broken graph may not have. */
static void validate(const test *self) {
    tosart_error error;
    judge(tosart_model_verify(self->model, &(tosart_verify_options){.level = self->job.options.level}, NULL, &error),
          &error);
}

/* Arm's model takes any array with the right number of elements; a dynamic tensor takes the array's shape. */
static void shape_input(const npy_array *array, tosart_tensor_info *input, input_shape *shape) {
    bool is_static = input->rank >= 0;
    for (int axis = 0; axis < input->rank; axis++)
        is_static &= input->dims[axis] >= 0;
    shape->rank = is_static ? input->rank : array->rank;
    if (shape->rank > TOSART_MAX_RANK)
        fail("%s: the array has rank %d, and a tensor at most %d", array->origin, array->rank, TOSART_MAX_RANK);
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = is_static ? input->dims[axis] : array->dims[axis];
    input->rank = shape->rank;
    input->dims = shape->dims;
}

static void read_input(test *self, size_t index, const char *path) {
    tosart_tensor_info input = tosart_model_input(self->model, index);
    array_file file = array_file_open(path);
    npy_array array = *array_file_pick(&file, path, input.name);
    uint8_t *unpacked = unpack_array(&array, input.type);
    shape_input(&array, &input, &self->shapes[index]);
    void *data = allocate(array.count, tosart_type_size(input.type) + tosart_type_size(input.scale_type));
    read_tensor(&array, path, &input, data);
    free(unpacked);
    array_file_close(&file);
    /* Fixed parameters let their operators use tuned kernels, and precise mode widens whatever is fixed. */
    bool fixed = input.is_parameter || input.type == TOSART_SHAPE || self->job.precise;
    self->inputs[index] = (tosart_input){input.rank, input.dims, fixed ? data : NULL};
    self->input_data[index] = data;
}

static void read_inputs(test *self) {
    const request *job = &self->job;
    if (job->inputs.count != self->input_count)
        fail("%s: ifm_name has %zu entries, but the graph's inputs are: %s", job->model_path, job->inputs.count,
             describe_inputs(self->model));
    self->inputs = allocate(self->input_count, sizeof *self->inputs);
    self->shapes = allocate(self->input_count, sizeof *self->shapes);
    self->input_data = allocate(self->input_count, sizeof *self->input_data);
    for (size_t index = 0; index < self->input_count; index++) {
        const char *name = tosart_model_input(self->model, index).name;
        size_t entry = 0;
        while (entry < job->inputs.count && strcmp(listed_name(&job->inputs, entry), name) != 0)
            entry++;
        if (entry == job->inputs.count)
            fail("%s: ifm_name lacks '%s'; the graph's inputs are: %s", job->model_path, name,
                 describe_inputs(self->model));
        char *path = join_path(job->input_folder, listed_file(&job->inputs, entry));
        read_input(self, index, path);
        free(path);
    }
}

static void choose_dumped(test *self, const tosart_block *block) {
    self->dumped = allocate(block->tensor_count, sizeof *self->dumped);
    for (const tosart_operator *op = block->operators; op < block->operators + block->operator_count; op++) {
        for (size_t i = 0; i < op->output_count; i++) {
            if (!op->output_tensors[i]->is_variable && self->dumped_count < block->tensor_count)
                self->dumped[self->dumped_count++] = op->outputs[i];
        }
    }
}

typedef tosart_tensor_info tensor_getter(const tosart_program *program, size_t index);

static size_t find_listed(const test *self, const tosart_program *program, tensor_getter *get, const tensor_files *list,
                          size_t entry) {
    for (size_t index = 0; get(program, index).name; index++) {
        if (strcmp(get(program, index).name, listed_name(list, entry)) == 0)
            return index;
    }
    fail("%s: %s lists '%s', which the graph lacks; `tosart inspect' shows its names", self->job.model_path,
         list->names_key, listed_name(list, entry));
}

/* Reads each listed variable from its file, or else writes it there. */
static void move_variables(const test *self, const tosart_program *program, tosart_context *context, bool from_files) {
    const request *job = &self->job;
    tosart_error error;
    for (size_t entry = 0; entry < job->variables.count; entry++) {
        size_t index = find_listed(self, program, tosart_program_variable, &job->variables, entry);
        tosart_tensor_info variable = tosart_program_variable(program, index);
        char *path = join_path(job->input_folder, listed_file(&job->variables, entry));
        void *data = allocate(variable.bytes, 1);
        if (from_files) {
            array_file file = array_file_open(path);
            read_tensor(array_file_pick(&file, path, variable.name), path, &variable, data);
            array_file_close(&file);
            or_exit(tosart_context_write_variable(context, index, data, &error), &error);
        } else {
            or_exit(tosart_context_read_variable(context, index, data, &error), &error);
            write_tensor(path, &variable, data);
        }
        free(data);
        free(path);
    }
}

static void write_outputs(const test *self, const tosart_program *program, void *const *outputs, const char *prefix) {
    const request *job = &self->job;
    if (job->outputs.count == 0 && self->output_count > 0)
        fail("%s: ofm_name and ofm_file list no output; --output_tensors 0 runs without any", job->model_path);
    output_folder(*job->output_folder ? job->output_folder : "/");
    for (size_t entry = 0; entry < job->outputs.count; entry++) {
        size_t index = find_listed(self, program, tosart_program_output, &job->outputs, entry);
        tosart_tensor_info output = tosart_program_output(program, index);
        char *plain = join_path(job->output_folder, listed_file(&job->outputs, entry));
        char *path = format_text("%.*s%s%s", (int)(basename(plain) - plain), plain, prefix, basename(plain));
        write_packed_tensor(path, &output, outputs[index]);
        free(path);
        free(plain);
    }
}

/* A run for bounds changes no variable's file, and logs no tensor. */
static void execute(const test *self, tosart_program *program, bool for_bounds) {
    const request *job = &self->job;
    tosart_error error;
    tosart_context *context = NULL;
    judge(tosart_context_create(program, 0, &context, &error), &error);
    if (job->read_variables)
        move_variables(self, program, context, true);
    size_t count = tosart_program_output_count(program);
    void **outputs = allocate(count, sizeof *outputs);
    for (size_t i = 0; i < count; i++)
        outputs[i] = allocate(tosart_program_output(program, i).bytes, 1);
    judge(tosart_context_run(context, (const void *const *)self->input_data, outputs, &error), &error);

    for (size_t i = self->output_count; i < count && !for_bounds; i++) {
        tosart_tensor_info tensor = tosart_program_output(program, i);
        log_tensor(self->log, job, &tensor, outputs[i]);
    }
    if (job->write_outputs)
        write_outputs(self, program, outputs, for_bounds ? "bounds_" : "");
    if (job->write_outputs && !for_bounds)
        move_variables(self, program, context, false);
    for (size_t i = 0; i < count; i++)
        free(outputs[i]);
    free(outputs);
    tosart_context_release(context);
}

static void evaluate(const test *self, tosart_precision precision) {
    const request *job = &self->job;
    tosart_program_options options = job->options;
    options.inputs = self->inputs;
    options.input_count = self->input_count;
    options.tensors = self->dumped;
    options.tensor_count = self->dumped_count;
    options.precision = precision;
    tosart_program *program = NULL;
    tosart_error error;
    judge(create_program(self->model, &options, &program, &error), &error);
    if (job->has_log_level && job->has_debug_mask)
        log_steps(self->log, program);
    if (job->evaluate)
        execute(self, program, precision == TOSART_PRECISION_FP64_BOUNDS);
    tosart_program_release(program);
}

static void run_test(test *self) {
    const request *job = &self->job;
    read_inputs(self);
    const tosart_graph *graph = job->dump_tensors ? describe_model(self->model) : NULL;
    if (graph)
        choose_dumped(self, entry_block(graph));
    evaluate(self, job->precise ? TOSART_PRECISION_FP64 : TOSART_PRECISION_NATIVE);
    if (job->precise && job->needs_bounds && job->evaluate)
        evaluate(self, TOSART_PRECISION_FP64_BOUNDS);

    tosart_graph_release(graph);
    for (size_t i = 0; i < self->input_count; i++)
        free(self->input_data[i]);
    free(self->input_data);
    free(self->shapes);
    free(self->inputs);
    free(self->dumped);
}

int reference_model_command(int argc, char **argv) {
    test self = {0};
    parse_request(&self.job, argc, argv);
    read_description(&self.job);
    self.log = log_open(&self.job);
    load(&self);
    validate(&self);
    if (!self.job.validate_only)
        run_test(&self);
    log_close(&self.job, self.log);
    output_commit();
    tosart_model_release(self.model);
    release_description(&self.job);
    return 0;
}
