/* A program is a model that has been verified, optimised and planned for given input shapes and one device.
 * It never changes, so any number of threads may share it, each through its own context. */
#ifndef TOSART_PROGRAM_H
#define TOSART_PROGRAM_H

#include <tosart/model.h>
#include <tosart/plugin.h>

typedef struct tosart_program tosart_program;

/* What is known of one input before running. */
typedef struct tosart_input {
    int rank;
    const int64_t *dims; /* NULL keeps the model's shape, which must then be static */
    /* Not NULL: fixes the input to a copy of these elements, and runs ignore it. Inputs of type TOSART_SHAPE need
     * this. Other inputs marked is_parameter may, which lets their operators use tuned kernels. */
    const void *value;
} tosart_input;

typedef enum tosart_tune { TOSART_TUNE_FAST = 0, TOSART_TUNE_OFF, TOSART_TUNE_FULL } tosart_tune;

/* Precise mode runs the reference interpreter with every float tensor widened to TOSART_FP64. */
typedef enum tosart_precision {
    TOSART_PRECISION_NATIVE = 0,
    TOSART_PRECISION_FP64,
    TOSART_PRECISION_FP64_BOUNDS, /* the magnitudes from which the specification derives its error bounds */
} tosart_precision;

/* Zero-initialise, then set what you need; NULL stands for the defaults. Nothing here need outlive the call. */
typedef struct tosart_program_options {
    const char *device;         /* "cpu" (the default), "reference", "opencl" or "opencl:N" */
    int threads;                /* 0: one for each CPU that the caller may run on, within a container's quota */
    const tosart_input *inputs; /* NULL, or one for each input of the model */
    size_t input_count;
    const char *const *tensors; /* tensors of the entry block to add, in this order, after the model's outputs */
    size_t tensor_count;
    const tosart_custom_op *custom_ops;
    size_t custom_op_count;
    /* A run fails with TOSART_UNPREDICTABLE if it breaks a REQUIRE that would change a value. With `strict`, it also
     * fails on those that leave every value true. */
    bool strict;
    tosart_level level;
    tosart_precision precision;

    /* For OpenCL devices. */
    tosart_tune tune;
    double tune_seconds; /* 0: the mode's own budget */
    const char *cache;   /* NULL: a file under $XDG_CACHE_HOME/tosart; "": no cache */
    /* Optional. `progress` returns false to end the search early; what it found is kept. */
    bool (*progress)(void *user, size_t done, size_t total);
    void (*warn)(void *user, const char *message);
    void *user;

    bool unchecked; /* runs check no REQUIRE; the values after a broken one are unspecified */
    /* As `strict`, but as in Arm's model a convolution or MATMUL wraps in int32 and saturates in int48, and a NaN may
     * be cast to an integer. */
    bool arm_verdicts;
    /* The program gives `tensors` and not the model's outputs, so an unregistered CUSTOM operator after them is no
     * obstacle. */
    bool only_tensors;
    uint64_t reserved[7];
} tosart_program_options;

/* The environment variable TOSART_ISA, read here, holds the CPU device to a lower instruction set. */
TOSART_API tosart_status tosart_program_create(tosart_model *model, const tosart_program_options *options,
                                               tosart_program **program, tosart_error *error);
/* Contexts keep their program alive, so the two may be released in any order. NULL is ignored. */
TOSART_API void tosart_program_release(tosart_program *program);

/* Shapes here are static. Descriptions point into the program; an index out of range gives one whose name is NULL. */
TOSART_API size_t tosart_program_input_count(const tosart_program *program);
TOSART_API size_t tosart_program_output_count(const tosart_program *program);
TOSART_API size_t tosart_program_variable_count(const tosart_program *program);
TOSART_API tosart_tensor_info tosart_program_input(const tosart_program *program, size_t index);
TOSART_API tosart_tensor_info tosart_program_output(const tosart_program *program, size_t index);
TOSART_API tosart_tensor_info tosart_program_variable(const tosart_program *program, size_t index);

typedef struct tosart_program_info {
    const char *device; /* with its instruction set or product name, such as "cpu (avx2)" */
    int threads;
    size_t step_count;
    size_t weight_bytes; /* packed weights */
    size_t arena_bytes;  /* what each context holds */
} tosart_program_info;

typedef struct tosart_step_info {
    const char *operators; /* such as "CONV2D+RESCALE+CLAMP" */
    const char *kernel;    /* "reference" where the step is left to the reference interpreter */
    tosart_tensor_info output;
    double operations; /* a multiply-add counts as two */
} tosart_step_info;

TOSART_API tosart_program_info tosart_program_describe(const tosart_program *program);
TOSART_API tosart_step_info tosart_program_step(const tosart_program *program, size_t index);

#endif
