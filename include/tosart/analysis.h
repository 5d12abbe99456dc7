/* Where a tensor came from, what its values are like, and how two arrays differ. */
#ifndef TOSART_ANALYSIS_H
#define TOSART_ANALYSIS_H

#include <tosart/arrays.h>
#include <tosart/operators.h>
#include <tosart/program.h>

/* A location as people read it. Each text is empty where the location does not tell, and is cut to fit. */
typedef struct tosart_origin {
    char name[256];    /* a module, such as "layer1.0.conv2"; or else the function */
    char function[64]; /* such as "conv2d" */
    char source[128];  /* the line of the model's own code, such as "resnet.py:96" */
    char text[512];    /* all three: "layer1.0.conv2 (conv2d, resnet.py:96)" */
} tosart_origin;

/* Reads the record that ExecuTorch leaves as a location. Any other text is its own name. NULL stands for "". */
TOSART_API tosart_origin tosart_location_origin(const char *location);

/* Zeros are the summary of nothing. NaN and infinity are counted, and take no part in the rest. */
typedef struct tosart_summary {
    size_t finite, nans, infinities;
    double least, most, sum;
    size_t most_at; /* the first position of the largest value */
} tosart_summary;

/* `first` is the position of the first of these elements among all that are summed up. */
TOSART_API tosart_summary tosart_summarize(tosart_type type, const void *elements, size_t count, size_t first);
TOSART_API void tosart_summary_merge(tosart_summary *total, const tosart_summary *part);

#define TOSART_HISTOGRAM_BINS 256

/* Equal bins from -2^exponent to 2^exponent. */
typedef struct tosart_histogram {
    int exponent;
    size_t counts[TOSART_HISTOGRAM_BINS];
} tosart_histogram;

typedef struct tosart_tensor_stats {
    const char *name;
    tosart_type type;   /* as tosart_value_type gives it */
    tosart_op producer; /* TOSART_OP_UNKNOWN for an input */
    size_t count;       /* of all the values seen */
    tosart_summary values;
    size_t saturated_low, saturated_high; /* values at or past each end of the type's range; none for bool */
    /* How many times the results of a sum or product could double and still fit. It is -1 for other tensors, and
     * where an integer may have wrapped unseen, as in an unchecked program. */
    int headroom_bits;
    const tosart_histogram *histogram; /* or NULL */
} tosart_tensor_stats;

/* Statistics of some tensors, gathered over any number of runs. */
typedef struct tosart_stats tosart_stats;

/* `tensors` names tensors of the entry block. The statistics keep the model alive. */
TOSART_API tosart_status tosart_stats_create(const tosart_model *model, const char *const *tensors, size_t count,
                                             bool histograms, tosart_stats **stats, tosart_error *error);
/* Adds all the outputs of one run of a program whose tosart_program_options.tensors were the same. Several threads
 * may call it at once. */
TOSART_API tosart_status tosart_stats_add(tosart_stats *stats, const tosart_program *program, void *const *outputs,
                                          tosart_error *error);
/* It points into `stats`. An index out of range gives a description whose name is NULL. */
TOSART_API tosart_tensor_stats tosart_stats_tensor(const tosart_stats *stats, size_t index);
/* NULL is ignored. */
TOSART_API void tosart_stats_release(tosart_stats *stats);

/* Zero-initialise, then set what you need; NULL stands for the defaults. */
typedef struct tosart_compare_options {
    double tolerance; /* the error to allow, as a share of the first array's largest finite magnitude */
    /* An integer array that meets a float one counts as (value - zero_point) * scale. A scale of 0 stands for 1. */
    double scale, zero_point;
    uint64_t reserved[4];
} tosart_compare_options;

/* A double cannot hold every int64, so integers that meet integers are given as such too. */
typedef struct tosart_compared_value {
    bool is_integer;
    int64_t integer;
    double real;
} tosart_compared_value;

/* NaN equals NaN. Positions count the items in order, from `a->first`. */
typedef struct tosart_difference {
    size_t differing; /* the items whose error is past the tolerance */
    size_t first_at;  /* the first of them, with its values */
    tosart_compared_value first_a, first_b;
    double largest_error; /* infinite where just one side is finite */
    size_t largest_at;
    double signal, noise; /* the sums of the squares of `a` and of the errors */
    double sqnr;          /* their ratio in dB; infinite if the arrays are equal */
} tosart_difference;

/* The arrays have as many items, of any types. A difference is no failure. */
TOSART_API tosart_status tosart_compare(const tosart_array *a, const tosart_array *b,
                                        const tosart_compare_options *options, tosart_difference *difference,
                                        tosart_error *error);
/* Adds the difference of a later part of two arrays to that of the earlier parts, or to zeros. */
TOSART_API void tosart_difference_merge(tosart_difference *total, const tosart_difference *part);

#endif
