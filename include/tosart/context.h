/* A context is one caller's working memory, variables and threads for a program. One thread uses it at a time.
 * It may be used in the child after fork(), provided that it was not running. */
#ifndef TOSART_CONTEXT_H
#define TOSART_CONTEXT_H

#include <tosart/program.h>

typedef struct tosart_context tosart_context;

/* `threads` of 0 takes the program's. Results do not depend on it. */
TOSART_API tosart_status tosart_context_create(tosart_program *program, int threads, tosart_context **context,
                                               tosart_error *error);
/* NULL is ignored. */
TOSART_API void tosart_context_release(tosart_context *context);

/* Takes one row-major buffer for each of the program's inputs and outputs, of the size that their descriptions
 * give and at any alignment. Allocates nothing. After a failure the outputs are unspecified.
 * An output may be the very buffer of an input. Where the model only SCATTERs into that input, as into a cache, the CPU
 * then updates it in place. */
TOSART_API tosart_status tosart_context_run(tosart_context *context, const void *const *inputs, void *const *outputs,
                                            tosart_error *error);
/* Gives what `count` runs would, with `count` tensors one after another in each buffer. It stops at the first sample
 * that fails, and `*finished` is the number before that one. An OpenCL device runs tosart_program_batch_size samples at
 * once, in memory that the first call allocates; two contexts on two threads overlap its transfers with its work. */
TOSART_API tosart_status tosart_context_run_batch(tosart_context *context, size_t count, const void *const *inputs,
                                                  void *const *outputs, size_t *finished, tosart_error *error);
/* 1 where a batch is no faster than single runs, as on the CPU and for a model with variables. */
TOSART_API size_t tosart_program_batch_size(const tosart_program *program);
/* A run that also adds each step's time to `seconds`, which has the program's step_count entries. */
TOSART_API tosart_status tosart_context_profile(tosart_context *context, const void *const *inputs,
                                                void *const *outputs, double *seconds, tosart_error *error);
/* A run that judges each step on its own inputs: integers bit for bit, and floats by the specification's bounds for the
 * step's operators. TOSART_MISMATCH names the first that is wrong. */
TOSART_API tosart_status tosart_context_check(tosart_context *context, const void *const *inputs, void *const *outputs,
                                              tosart_error *error);

/* Makes the run in progress, or else the next, end with TOSART_CANCELLED before its next step.
 * Any thread or signal handler may call it. */
TOSART_API void tosart_context_cancel(tosart_context *context);

/* Variables are numbered as in tosart_program_variable. */
TOSART_API tosart_status tosart_context_read_variable(tosart_context *context, size_t index, void *data,
                                                      tosart_error *error);
TOSART_API tosart_status tosart_context_write_variable(tosart_context *context, size_t index, const void *data,
                                                       tosart_error *error);
/* Gives each variable its initial value, or zeros where the model has none. */
TOSART_API tosart_status tosart_context_reset_variables(tosart_context *context, tosart_error *error);

#endif
