/* What the files of range analysis share. */
#pragma once

#include "verify/interval.h"
#include "verify/ranges.h"

/* One node being analysed. */
typedef struct analysis {
    const ir_node *node;
    ir_checks checks;
    const value_range *inputs;
    interval in[RANGE_INPUTS]; /* the first of those */
    interval type;             /* of the output */
    bool holds;                /* every REQUIRE met so far */
} analysis;

/* What is left of `a` in the runs that keep to `bounds`. */
static inline interval require(analysis *r, interval a, interval bounds) {
    r->holds &= is_within(a, bounds);
    return clamped(a, bounds);
}

/* For results that may wrap round without breaking a rule. */
static inline interval wrapped(const analysis *r, interval a) {
    return is_within(a, r->type) ? a : r->type;
}

static inline const ir_tensor *operand(const analysis *r, int index) {
    return r->node->inputs.at[index];
}

static inline analysis begin_analysis(const ir_node *node, ir_checks checks, const value_range *inputs) {
    value_range type = range_of_type(node->outputs.at[0]);
    analysis r = {node, checks, inputs, .type = {type.min, type.max}, .holds = true};
    for (int i = 0; i < node->inputs.count && i < RANGE_INPUTS; i++)
        r.in[i] = (interval){inputs[i].min, inputs[i].max};
    return r;
}

static inline value_range as_range(interval a) {
    return (value_range){.min = (int64_t)a.min, .max = (int64_t)a.max, .known = true};
}

interval range_of_contraction(analysis *r);
/* Of an elementwise operator with a float result. */
value_range range_of_floats(const ir_node *node, const value_range *inputs);
/* Of a CAST from a float to an integer. */
interval range_of_rounding(const analysis *r);
