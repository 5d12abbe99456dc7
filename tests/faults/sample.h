/* Models of every family, each with inputs and with what one undisturbed thread makes of them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <tosart/tosart.h>

#include "base/arena.h"

#include <cmocka.h>

typedef struct sample {
    const char *name;
    void *file;
    size_t file_bytes;
    tosart_program_options options;
    const void *const *inputs;
    void **expected;
    size_t output_count, *output_bytes;
} sample;

/* With `large`, the models have enough work to start threads. */
void each_sample(bool large, void (*visit)(const sample *));

tosart_model *sample_model(const sample *given);
tosart_program *sample_program(const sample *given, int threads);
void **sample_outputs(const sample *given, arena *memory);
/* Also clears the outputs. */
bool sample_matches(const sample *given, void *const *outputs);
/* Resets the variables, runs and compares. It asserts nothing, so any thread or process may call it. */
bool sample_runs_right(const sample *given, tosart_context *context, void *const *outputs);

/* Where these tests' calls describe a failure. */
extern tosart_error last_error;
void must(tosart_status status);
