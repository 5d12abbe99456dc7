/* What the rules share. A rule checks one node of the copy and works out the shapes of its outputs.
 *
 * Checking goes on after a problem, and a model may be checked with dimensions left dynamic. So a rule meets UNKNOWN
 * dimensions and parameters without data, and passes whatever they leave open. Its operands are always of legal
 * number and type, and its inputs are ranked. */
#pragma once

#include <tosart/verify.h>

#include "base/numbers.h"
#include "ir/type_rows.h"

enum { UNKNOWN = -1, MAX_SHAPE_LENGTH = 64 };

/* Holds any product of two values from a file. */
typedef __int128 wide_int;

typedef struct level_limits {
    int64_t rank, kernel, stride, scale, log2_size, nesting, tensor_list_size, shape_length;
} level_limits;

/* Arm's model builds every operator, then validates each, then runs each; the earliest problem gives the verdict. */
typedef enum check_phase { PHASE_BUILD, PHASE_VALIDATE, PHASE_RUN, PHASE_NONE } check_phase;

typedef struct findings {
    arena *memory; /* receives the problems and their strings; NULL to keep none */
    LIST(tosart_problem) problems;
    unsigned features; /* FEATURE() bits */
    bool is_dynamic;
    const ir_node *draft_node; /* the first whose types or shapes only the 1.1 draft allows, or NULL */
} findings;

typedef struct checker {
    ir_graph *graph; /* the copy */
    level_limits level;
    bool is_lifted;  /* the model is from before TOSA 1.0 */
    bool is_running; /* the copy is for a program, so it has to be static and within the limits */
    bool is_strict;  /* what does a run no harm is a problem too */

    ir_node *node; /* being checked, or NULL */
    const ir_node *declared;
    const char *block;
    int64_t index;
    int depth; /* of the block; 0 for the entry */

    findings found;
    int64_t problem_count;
    check_phase phase, verdict_phase;
    tosart_error verdict;
} checker;

level_limits limits_of_level(tosart_level level);

/* Records a problem and returns false. `tensor` may be NULL. */
bool report(checker *c, tosart_status status, const ir_tensor *tensor, const char *rule, const char *format, ...)
    PRINTF_LIKE(5);

static inline bool held(bool condition) {
    return condition;
}

/* Each gives whether `condition` holds. The arguments after `rule` say what was found, and are evaluated only then. */
#define EXPECT(c, condition, tensor, rule, ...) \
    held((condition) || report(c, TOSART_INVALID_GRAPH, tensor, rule, __VA_ARGS__))
#define REQUIRE(c, condition, tensor, rule, ...) \
    held((condition) || report(c, TOSART_UNPREDICTABLE, tensor, rule, __VA_ARGS__))
bool check_level(checker *c, const ir_tensor *tensor, const char *what, wide_int value, const char *rule,
                 int64_t limit);

static inline ir_tensor *input(const checker *c, int index) {
    return c->node->inputs.at[index];
}

static inline ir_tensor *output(const checker *c, int index) {
    return c->node->outputs.at[index];
}

static inline bool agree(int64_t a, int64_t b) {
    return a == b || a == UNKNOWN || b == UNKNOWN;
}

/* Of two dimensions that agree. */
static inline int64_t better_known(int64_t a, int64_t b) {
    return a == UNKNOWN ? b : a;
}

static inline int64_t multiply_dims(int64_t a, int64_t b) {
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : saturating_mul(a, b);
}

static inline int64_t saturate(wide_int value) {
    return value > INT64_MAX ? INT64_MAX : value < INT64_MIN ? INT64_MIN : (int64_t)value;
}

/* For messages, where %lld wants exactly this type. */
static inline long long number(wide_int value) {
    return saturate(value);
}

bool same_type(const ir_tensor *a, const ir_tensor *b);
/* Such as "int8", or "fp4e2m1/32" for a block-scaled tensor. */
ir_spelling spell_type(const ir_tensor *tensor);

bool expect_rank(checker *c, const ir_tensor *tensor, int rank);
bool expect_shape(checker *c, const ir_tensor *tensor, int rank, const int64_t *dims, const char *rule);
/* The shape [1]. */
bool expect_scalar(checker *c, const ir_tensor *tensor);
bool expect_axis(checker *c, const ir_tensor *tensor);
/* Whether `size` is a whole number of blocks. */
bool expect_blocks(checker *c, const ir_tensor *tensor, int64_t size, int block_size);
/* The shape [1], and 0 unless the type is int8. */
void check_zero_point(checker *c, const ir_tensor *zero_point);

/* Checks that a shape operand has `count` values; gives them, and true, if they are known. */
bool read_shape(checker *c, const ir_tensor *shape, int count, int64_t *values);
/* Checks the tensor's declared shape against the one worked out, and fills in what it left open. */
bool derive(checker *c, ir_tensor *tensor, int rank, const int64_t *dims);
bool derive_like(checker *c, ir_tensor *tensor, const ir_tensor *model);
/* Makes input `index` a new constant shape. */
void replace_shape(checker *c, int index, int count, const int64_t *values);
