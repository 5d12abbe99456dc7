/* Which layers of a quantized model cost it its accuracy, and why. docs/blame.md has the method. */
#ifndef TOSART_BLAME_H
#define TOSART_BLAME_H

#include <tosart/operators.h>
#include <tosart/program.h>

/* Zero-initialise, then set what you need. */
typedef struct tosart_blame_options {
    /* Fills a buffer for each input of the float model with the next sample, or else sets `*is_done`. Each sample is
     * asked for once, on the caller's thread. A failure ends the call with that status. */
    tosart_status (*read_sample)(void *user, void *const *inputs, bool *is_done, tosart_error *error);
    /* Optional, and asked often. Returning true ends the call with TOSART_CANCELLED. */
    bool (*is_cancelled)(void *user);
    void *user;
    const tosart_input *inputs; /* of the float model, as for a program */
    size_t input_count;
    double input_scale; /* of the quantized inputs for which the file records none; 0 fits it */
    int threads;
    uint64_t reserved[6];
} tosart_blame_options;

typedef enum tosart_cause {
    TOSART_CAUSE_NONE = 0,        /* the layer is not to blame */
    TOSART_CAUSE_OUTLIER_CHANNEL, /* a few channels set the scale, and leave the rest few levels */
    TOSART_CAUSE_CLIPPED_RANGE,
    TOSART_CAUSE_COARSE_WEIGHTS,
    TOSART_CAUSE_WIDE_RANGE, /* no channel comes near the ends of the range */
    TOSART_CAUSE_ROUNDING,   /* the range is well used, and the type has too few bits for it */
    TOSART_CAUSE_ARITHMETIC, /* a table, a constant or a step inside the layer */
} tosart_cause;

/* A tensor of the quantized model that has a partner in the float one, with the operators since the last such.
 * Each SQNR is in dB, and infinite where there is no error. */
typedef struct tosart_layer {
    const char *name;   /* its module's, if either model tells; or else a tensor's */
    const char *source; /* such as "conv2d, resnet.py:96", or "" */
    const char *tensor, *float_tensor;
    tosart_op op;    /* the one that does its work; TOSART_OP_UNKNOWN for an input */
    size_t position; /* in the order of computation */

    tosart_type type;
    double scale;
    int64_t zero_point;
    bool is_scale_fitted; /* the file records none, so it is that at which `tensor` follows `float_tensor` */

    double output_sqnr; /* of the model's outputs, if this layer alone were quantized */
    double harm;        /* its share of the error that all layers so cause, from 0 to 1 */
    /* Or "". Its error comes of an outlier channel that starts in this earlier layer, whose harm includes it. */
    const char *charged_to;
    double own_sqnr;         /* against the float layer on the same inputs */
    double accumulated_sqnr; /* against the float model */
    double clipped;          /* the share of its values that lie outside its range */
    /* For each channel, the integers from its least value to its largest. A float type has no channels. */
    const int32_t *levels;
    size_t channel_count;
    int32_t median_levels;

    tosart_cause cause;
    const char *advice; /* the cause and the remedy in a line, or "" */
    uint64_t reserved[4];
} tosart_layer;

typedef struct tosart_blame_report {
    size_t sample_count;
    double output_sqnr;         /* of the quantized model; NaN if its last layers have no partners */
    const tosart_layer *layers; /* those to blame first, and the more harmful before the less */
    size_t layer_count;
    const char *const *unpaired; /* quantized tensors whose error counts towards the next layer */
    size_t unpaired_count;
    uint64_t reserved[4];
} tosart_blame_report;

/* Runs both models on the CPU. Memory does not grow with the number of samples. */
TOSART_API tosart_status tosart_blame(const tosart_model *float_model, const tosart_model *quantized_model,
                                      const tosart_blame_options *options, const tosart_blame_report **report,
                                      tosart_error *error);
/* NULL is ignored. */
TOSART_API void tosart_blame_release(const tosart_blame_report *report);
/* Such as "outlier_channel"; NULL for TOSART_CAUSE_NONE, and for a value that is no cause. */
TOSART_API const char *tosart_cause_name(tosart_cause cause);

#endif
