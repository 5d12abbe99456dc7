/* tosart reference-model: Arm's tosa_reference_model, on the optimised path. */
#include "arrays/array_file.h"
#include "commands.h"
#include "common/graph.h"
#include "common/inputs.h"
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
    const tosart_graph *graph; /* NULL unless tensors are logged or variables listed */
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
    if (has_extension(job->model_path, ".json")) {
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
        die("%s: the array has rank %d, and a tensor at most %d", array->origin, array->rank, TOSART_MAX_RANK);
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = is_static ? input->dims[axis] : array->dims[axis];
    input->rank = shape->rank;
    input->dims = shape->dims;
}

/* Arm's model takes an unsigned array for any int8 or int16 tensor, as bits. */
static void read_like_arm(const npy_array *array, const char *path, const tosart_tensor_info *tensor, void *data) {
    bool takes_bits = array->stored.kind == 'u' && (tensor->type == TOSART_INT8 || tensor->type == TOSART_INT16);
    tosart_encoding encoding = {.name = tensor->name, .type = tensor->type, .is_unsigned = takes_bits};
    read_tensor(array, path, tensor, &encoding, data);
}

static array_file *open_array(const char *path) {
    array_file *file = array_file_open(path);
    if (file->is_raw)
        die("%s: not a .npy file; numpy.save writes one", path);
    return file;
}

static void read_input(test *self, size_t index, const char *path) {
    tosart_tensor_info input = tosart_model_input(self->model, index);
    array_file *file = open_array(path);
    npy_array array = *array_file_pick(file, input.name);
    uint8_t *unpacked = unpack_array(&array, input.type);
    shape_input(&array, &input, &self->shapes[index]);
    void *data = allocate(array.stored.count, tosart_type_size(input.type) + tosart_type_size(input.scale_type));
    read_like_arm(&array, path, &input, data);
    free(unpacked);
    array_file_close(file);
    /* Fixed parameters let their operators use tuned kernels, and precise mode widens whatever is fixed. */
    bool fixed = input.is_parameter || input.type == TOSART_SHAPE || self->job.precise;
    self->inputs[index] = (tosart_input){input.rank, input.dims, fixed ? data : NULL};
    self->input_data[index] = data;
}

static void read_inputs(test *self) {
    const request *job = &self->job;
    if (job->inputs.count != self->input_count)
        die("%s: ifm_name has %zu entries, but the graph's inputs are: %s", job->model_path, job->inputs.count,
            describe_inputs(self->model));
    self->inputs = allocate(self->input_count, sizeof *self->inputs);
    self->shapes = allocate(self->input_count, sizeof *self->shapes);
    self->input_data = allocate(self->input_count, sizeof *self->input_data);
    name_index entries = {0};
    for (size_t entry = 0; entry < job->inputs.count; entry++)
        name_index_add(&entries, listed_name(&job->inputs, entry), entry);
    for (size_t index = 0; index < self->input_count; index++) {
        const char *name = tosart_model_input(self->model, index).name;
        size_t entry = 0;
        if (!name_index_find(&entries, name, &entry))
            die("%s: ifm_name lacks '%s'; the graph's inputs are: %s", job->model_path, name,
                describe_inputs(self->model));
        char *path = join_path(job->input_folder, listed_file(&job->inputs, entry));
        read_input(self, index, path);
        free(path);
    }
    name_index_release(&entries);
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

static size_t find_listed(const test *self, const name_index *names, const tensor_files *list, size_t entry) {
    size_t index = 0;
    if (!name_index_find(names, listed_name(list, entry), &index))
        die("%s: %s lists '%s', which the graph lacks; `tosart inspect' shows its names", self->job.model_path,
            list->names_key, listed_name(list, entry));
    return index;
}

/* A description names a variable by its tensor, as for Arm's model, or else by its own name, as a program does. */
static name_index index_variables(const test *self, const tosart_program *program) {
    name_index own_names = {0}, names = {0};
    size_t count = tosart_program_variable_count(program);
    for (size_t i = 0; i < count; i++)
        name_index_add(&own_names, tosart_program_variable(program, i).name, i);
    const tosart_block *block = entry_block(self->graph);
    for (const tosart_tensor *tensor = block->tensors; tensor < block->tensors + block->tensor_count; tensor++) {
        size_t index = 0;
        if (tensor->variable_name && name_index_find(&own_names, tensor->variable_name, &index))
            name_index_add(&names, tensor->info.name, index);
    }
    for (size_t i = 0; i < count; i++)
        name_index_add(&names, tosart_program_variable(program, i).name, i);
    name_index_release(&own_names);
    return names;
}

/* `data` has room for the variable. */
typedef void variable_transfer(tosart_context *context, size_t index, const tosart_tensor_info *variable,
                               const char *path, void *data);

static void read_variable(tosart_context *context, size_t index, const tosart_tensor_info *variable, const char *path,
                          void *data) {
    array_file *file = open_array(path);
    read_like_arm(array_file_pick(file, variable->name), path, variable, data);
    array_file_close(file);
    tosart_error error;
    or_exit(tosart_context_write_variable(context, index, data, &error), &error);
}

/* The file is the variable's state from one run to the next, so it is updated in place. */
static void write_variable(tosart_context *context, size_t index, const tosart_tensor_info *variable, const char *path,
                           void *data) {
    tosart_error error;
    or_exit(tosart_context_read_variable(context, index, data, &error), &error);
    char *scales = scale_path(path);
    output_allow(path);
    output_allow(scales);
    free(scales);
    write_tensor(path, variable, data);
}

static void transfer_variables(const test *self, const tosart_program *program, tosart_context *context,
                               variable_transfer *transfer) {
    const request *job = &self->job;
    if (job->variables.count == 0)
        return;
    name_index names = index_variables(self, program);
    for (size_t entry = 0; entry < job->variables.count; entry++) {
        size_t index = find_listed(self, &names, &job->variables, entry);
        tosart_tensor_info variable = tosart_program_variable(program, index);
        char *path = join_path(job->input_folder, listed_file(&job->variables, entry));
        void *data = allocate(variable.bytes, 1);
        transfer(context, index, &variable, path, data);
        free(data);
        free(path);
    }
    name_index_release(&names);
}

static void write_outputs(const test *self, const tosart_program *program, void *const *outputs, const char *prefix) {
    const request *job = &self->job;
    if (job->outputs.count == 0 && self->output_count > 0)
        die("%s: ofm_name and ofm_file list no output; --output_tensors 0 runs without any", job->model_path);
    output_folder(*job->output_folder ? job->output_folder : "/");
    name_index names = {0};
    for (size_t i = 0; i < tosart_program_output_count(program); i++)
        name_index_add(&names, tosart_program_output(program, i).name, i);
    for (size_t entry = 0; entry < job->outputs.count; entry++) {
        size_t index = find_listed(self, &names, &job->outputs, entry);
        tosart_tensor_info output = tosart_program_output(program, index);
        char *plain = join_path(job->output_folder, listed_file(&job->outputs, entry));
        char *path = format_text("%.*s%s%s", (int)(basename(plain) - plain), plain, prefix, basename(plain));
        write_packed_tensor(path, &output, outputs[index]);
        free(path);
        free(plain);
    }
    name_index_release(&names);
}

/* A run for bounds changes no variable's file, and logs no tensor. */
static void execute(const test *self, tosart_program *program, bool for_bounds) {
    const request *job = &self->job;
    tosart_error error;
    tosart_context *context = NULL;
    judge(tosart_context_create(program, 0, &context, &error), &error);
    if (job->read_variables)
        transfer_variables(self, program, context, read_variable);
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
        transfer_variables(self, program, context, write_variable);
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
    if (job->dump_tensors || job->variables.count)
        self->graph = describe_model(self->model);
    if (job->dump_tensors)
        choose_dumped(self, entry_block(self->graph));
    evaluate(self, job->precise ? TOSART_PRECISION_FP64 : TOSART_PRECISION_NATIVE);
    if (job->precise && job->needs_bounds && job->evaluate)
        evaluate(self, TOSART_PRECISION_FP64_BOUNDS);

    tosart_graph_release(self->graph);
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
    protect_inputs(&self.job);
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
