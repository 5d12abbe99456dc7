/* What the operator families share. */
#pragma once

#include <math.h>

#include "base/numbers.h"
#include "reference/reference.h"

/* Holds any sum or product of two int64 values, so that results are exact until they are stored. */
typedef __int128 exact_int;

/* One node being computed. */
typedef struct evaluation {
    const ir_node *node;
    const void *const *inputs;
    void *const *outputs;
    void *scratch;
    ir_checks checks;
    tosart_precision precision;
    tosart_status status;
    tosart_error *error;
    bool is_sample; /* the operands are one element of the node's, whose place is not known */
} evaluation;

/* Families leave a failure in e->status. */
tosart_status evaluate(evaluation *e);

/* Records the first REQUIRE that fails, if the run checks any. The operator goes on, so it must make its operands safe.
 * `element` is the place, for the message. */
#define REQUIRE(e, element, condition, ...) ((condition) ? (void)0 : report_violation(e, element, __VA_ARGS__))
void report_violation(evaluation *e, int64_t element, const char *format, ...) PRINTF_LIKE(3);
enum { NO_ELEMENT = -1 };

/* Whether the run also checks the REQUIREs that leave every value true. */
static inline bool is_strict(const evaluation *e) {
    return e->checks >= CHECK_ALL;
}

/* Ends the evaluation of an operator that reached a family which does not compute it. */
void report_unknown_operator(evaluation *e);

static inline bool fits_type(exact_int value, tosart_type type) {
    return value >= type_min(type) && value <= type_max(type);
}

/* The low bits of `value`, which is REQUIREd to fit `type`. `what` names it, and `element` is its place. */
int64_t require_fit(evaluation *e, exact_int value, tosart_type type, const char *what, int64_t element);

static inline const ir_tensor *input_of(const evaluation *e, int operand) {
    return e->node->inputs.at[operand];
}

static inline const ir_tensor *output_of(const evaluation *e) {
    return e->node->outputs.at[0];
}

static inline int64_t int_input(const evaluation *e, int operand, int64_t index) {
    return load_int(input_of(e, operand)->type, e->inputs[operand], index);
}

static inline double float_input(const evaluation *e, int operand, int64_t index) {
    return load_float(input_of(e, operand)->type, e->inputs[operand], index);
}

static inline void put_int(const evaluation *e, int64_t index, int64_t value) {
    store_int(output_of(e)->type, e->outputs[0], index, value);
}

static inline void put_float(const evaluation *e, int64_t index, double value) {
    store_float(output_of(e)->type, e->outputs[0], index, value);
}

static inline bool wants_bounds(const evaluation *e) {
    return e->precision == TOSART_PRECISION_FP64_BOUNDS;
}

/* The value of a narrow integer's bits, read as unsigned. */
static inline int64_t zero_extend(int64_t value, tosart_type type) {
    return (int64_t)((uint64_t)value & UINT64_MAX >> (64 - type_bits(type)));
}

static inline double float_max(double a, double b, tosart_nan_mode mode) {
    if (isnan(a) || isnan(b))
        return mode != TOSART_NAN_IGNORE ? NAN : isnan(a) ? b : a;
    return a >= b ? a : b;
}

static inline double float_min(double a, double b, tosart_nan_mode mode) {
    if (isnan(a) || isnan(b))
        return mode != TOSART_NAN_IGNORE ? NAN : isnan(a) ? b : a;
    return a < b ? a : b;
}

/* Where the scales of a block-scaled tensor start. */
static inline size_t scales_offset(const ir_tensor *tensor) {
    return (size_t)ir_count(tensor) * tosart_type_size(tensor->type);
}

/* The product of dims[first .. end). */
int64_t count_axes(const ir_tensor *tensor, int first, int end);

/* Elements to be read as doubles, with the scales of a block-scaled tensor if there are any. */
typedef struct operand {
    tosart_type type, scale_type;
    const void *values, *scales;
    int block_size;
} operand;

operand operand_at(const evaluation *e, int index);
/* For the operators that take values and scales as two tensors, one after the other. */
operand operand_pair_at(const evaluation *e, int index);
void read_doubles(operand source, int64_t first, int64_t count, double *values);
/* For error bounds: replaces each value by its magnitude, but at least `least`; unless `local`, by the largest. */
void take_magnitudes(double *values, int64_t count, double least, bool local);

/* Visits the leading `rank` axes of the output in order, and follows the elements that inputs broadcast to them. */
enum { MOST_BROADCAST_INPUTS = 3 };
typedef struct broadcast {
    int rank, trailing, inputs;
    const int64_t *dims;
    int64_t position[TOSART_MAX_RANK];
    int64_t strides[MOST_BROADCAST_INPUTS][TOSART_MAX_RANK];
    int64_t index[MOST_BROADCAST_INPUTS];
} broadcast;

void broadcast_start(broadcast *walk, const ir_tensor *output, int rank);
void broadcast_add(broadcast *walk, const ir_tensor *input);
void broadcast_next(broadcast *walk);

/* The specification's apply_scale_32, for output `element`. The result is exact, so it may not fit 32 bits. */
int64_t apply_scale_32(evaluation *e, int64_t value, int64_t multiplier, int64_t shift, bool double_round,
                       int64_t element);

void evaluate_elementwise(evaluation *e);
void evaluate_rescale(evaluation *e);
void evaluate_cast(evaluation *e);
void evaluate_reduction(evaluation *e);
void evaluate_pool(evaluation *e);
void evaluate_convolution(evaluation *e);
void evaluate_matmul(evaluation *e);
void evaluate_fft(evaluation *e);
void evaluate_resize(evaluation *e);
void evaluate_layout(evaluation *e);
void evaluate_gather(evaluation *e);
void evaluate_scatter(evaluation *e);

/* The REQUIREs on element `place` of the indices. The first is for an index that takes so many `rows`. */
void require_index(evaluation *e, int64_t index, int64_t rows, int64_t place);
void report_repeated_index(evaluation *e, int64_t index, int64_t place);

/* In doubles. */
int64_t convolution_scratch(const ir_node *node);
int64_t matmul_scratch(const ir_node *node);
int64_t fft_scratch(const ir_node *node);
int64_t scatter_scratch(const ir_node *node);
