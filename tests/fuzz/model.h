/* Loads a model of any format, then verifies, saves, upgrades, plans and runs it. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <tosart/tosart.h>

#include "api/program.h"
#include "fuzzer.h"
#include "ir/queries.h"

/* Models with tensors of any size are planned, but only small ones are run. */
enum { MAX_OPERANDS = 64, MAX_OPERATIONS = 1 << 18, MAX_RUN_BYTES = 32 << 10, DYNAMIC_SIZE = 2 };

/* What was saved loads again, and is then saved as the same bytes. */
static void save(const tosart_model *model, bool upgrade) {
    void *first, *second;
    size_t first_size, second_size;
    tosart_error error;
    if (tosart_model_save_memory(model, &(tosart_save_options){.upgrade = upgrade}, &first, &first_size, &error))
        return;
    tosart_model *again;
    tosart_status status = tosart_model_load_memory(first, first_size, NULL, &again, &error);
    require(status == TOSART_OK || status == TOSART_LIMIT, "a saved model does not load", &error);
    if (status == TOSART_OK) {
        require(!tosart_model_save_memory(again, NULL, &second, &second_size, &error), "it cannot be saved", &error);
        require(first_size == second_size && !memcmp(first, second, first_size), "it changed", &(tosart_error){0});
        free(second);
    }
    tosart_model_release(again);
    free(first);
}

/* Of exactly the right size, so that the sanitizer sees any access past its end. */
static void *make_buffer(tosart_tensor_info info, const uint8_t *noise, size_t noise_size) {
    uint8_t *buffer = malloc(info.bytes);
    for (size_t i = 0; i < info.bytes; i++)
        buffer[i] = noise[(noise_size - 1 - i % noise_size)] & (info.type == TOSART_BOOL ? 1 : 255);
    return buffer;
}

static bool is_quick(const tosart_program *program) {
    for (int i = 0; i < program->original->tensors.count; i++)
        if (ir_bytes(program->original->tensors.at[i]) > MAX_RUN_BYTES)
            return false;
    double operations = 0;
    for (int i = 0; i < program->original->blocks.count; i++)
        for (int j = 0; j < program->original->blocks.at[i]->nodes.count; j++)
            operations += ir_operations(program->original->blocks.at[i]->nodes.at[j]);
    return operations <= MAX_OPERATIONS;
}

static bool has_floats(const tosart_program *program) {
    for (int i = 0; i < program->original->tensors.count; i++)
        if (type_is_float(program->original->tensors.at[i]->type))
            return true;
    return false;
}

/* Returns whether the run succeeded. With `is_exact`, it has to match the reference interpreter's. */
static bool run(tosart_program *program, const uint8_t *noise, size_t noise_size, bool is_exact) {
    size_t input_count = tosart_program_input_count(program), output_count = tosart_program_output_count(program);
    tosart_context *context;
    if (output_count > MAX_OPERANDS || tosart_context_create(program, 1, &context, NULL))
        return false;
    void *inputs[MAX_OPERANDS], *outputs[MAX_OPERANDS];
    for (size_t i = 0; i < input_count; i++)
        inputs[i] = make_buffer(tosart_program_input(program, i), noise, noise_size);
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = malloc(tosart_program_output(program, i).bytes);
    tosart_error error;
    tosart_status status =
        (is_exact ? tosart_context_check : tosart_context_run)(context, (const void *const *)inputs, outputs, &error);
    require(status != TOSART_MISMATCH, "the devices disagree", &error);
    for (size_t i = 0; i < input_count; i++)
        free(inputs[i]);
    for (size_t i = 0; i < output_count; i++)
        free(outputs[i]);
    tosart_context_release(context);
    return status == TOSART_OK;
}

/* The file's size chooses among the variants, so that an input always does the same. */
static void prepare_and_run(tosart_model *model, const uint8_t *data, size_t size) {
    static const char *const levels[] = {"", "generic", "avx2"};
    tosart_input inputs[MAX_OPERANDS];
    int64_t dims[MAX_OPERANDS][TOSART_MAX_RANK];
    tosart_program_options options = {
        .device = "reference", .threads = 1, .inputs = inputs, .input_count = tosart_model_input_count(model)};
    if (options.input_count > MAX_OPERANDS)
        return;
    for (size_t i = 0; i < options.input_count; i++) {
        tosart_tensor_info info = tosart_model_input(model, i);
        inputs[i] = (tosart_input){.rank = info.rank < 0 ? 1 : info.rank, .dims = dims[i]};
        for (int axis = 0; axis < inputs[i].rank; axis++)
            dims[i][axis] = info.rank < 0 || info.dims[axis] < 0 ? DYNAMIC_SIZE : info.dims[axis];
    }
    options.strict = size % 7 > 0;
    tosart_program *program;
    if (tosart_program_create(model, &options, &program, NULL))
        return;
    bool is_worth_running = is_quick(program);
    bool is_exact = is_worth_running && run(program, data, size, false) && options.strict && !has_floats(program);
    tosart_program_release(program);

    options.device = "cpu";
    options.strict = size % 5 == 4;
    setenv("TOSART_ISA", levels[size % 3], 1);
    if (!tosart_program_create(model, &options, &program, NULL) && is_worth_running)
        run(program, data, size, is_exact);
    tosart_program_release(program);
}

static void exercise_model(const uint8_t *data, size_t size, int64_t max_operators) {
    tosart_limits limits = {
        .max_nesting = 4, .max_operators = max_operators, .max_memory_bytes = 64 << 20, .max_loop_turns = 8};
    tosart_model *model;
    tosart_error error;
    if (tosart_model_load_memory(data, size, &(tosart_load_options){.borrow = true, .limits = limits}, &model, &error))
        return;
    tosart_report *report;
    tosart_model_verify(model, NULL, &report, &error);
    tosart_report_release(report);
    save(model, size % 2);
    prepare_and_run(model, data, size);
    tosart_model_release(model);
}
