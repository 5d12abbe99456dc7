/* What the rules for the kinds of operator share. Each rule gives an interval for every element of the one output. */
#pragma once

#include <float.h>
#include <math.h>

#include "bounds/bounds.h"

#define ANYTHING ((interval){-INFINITY, INFINITY})

static inline bool is_point(interval range) {
    return range.low == range.high || isnan(range.low);
}

static inline bool is_anything(interval range) {
    return range.low == -INFINITY && range.high == INFINITY;
}

static inline interval around(double centre, double radius) {
    return (interval){centre - radius, centre + radius};
}

static inline double low_end(interval range) {
    return range.low;
}

static inline double high_end(interval range) {
    return range.high;
}

static inline interval hull(interval a, interval b) {
    if (!isnan(a.low) != !isnan(b.low))
        return ANYTHING;
    return (interval){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

/* Takes in zero if the type's subnormal values may be flushed, and the interval has one. */
static inline interval allow_flushing(tosart_type type, interval range) {
    double least = type == TOSART_FP16 ? 0x1p-14 : type == TOSART_FP32 || type == TOSART_BF16 ? FLT_MIN : 0;
    return range.low < least && range.high > -least ? hull(range, around(0, 0)) : range;
}

/* The distance from 1 to the type's next value. */
static inline double epsilon_of(tosart_type type) {
    return 1 / (double)(1 << type_fraction_bits(type));
}

static inline double rounded_to(tosart_type type, double value) {
    if (type == TOSART_FP32)
        return (float)value;
    double stored;
    store_float(type, &stored, 0, value);
    return load_float(type, &stored, 0);
}

/* One node being bounded. */
typedef struct bounding {
    const ir_node *node;
    const tensor_bounds *inputs;
    arena *scratch;
} bounding;

/* One number from each interval of an input, as an operand for evaluate_in_fp64. Exact integers stay as they are. */
const void *pick_operand(const bounding *b, int input, double (*pick)(interval));
const void **pick_operands(const bounding *b, double (*pick)(interval));
/* The node's results, with no rounding to its types; or what the specification derives their error bounds from. */
const double *evaluate_in_fp64(const bounding *b, const void *const *operands);
const double *evaluate_error_terms(const bounding *b, const void *const *operands);

/* Whether the operator may give a result other than the exact one. */
bool elementwise_rounds(const ir_node *node);
void bound_elementwise(const bounding *b, interval *results);
/* For floats: contractions, average pools, sums, products and bilinear RESIZE. */
void bound_sums(const bounding *b, interval *results);
