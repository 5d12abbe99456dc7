/* Checks a model against the specification without running it. */
#ifndef TOSART_VERIFY_H
#define TOSART_VERIFY_H

#include <tosart/operators.h>
#include <tosart/program.h>

typedef struct tosart_problem {
    tosart_status status; /* TOSART_INVALID_GRAPH or TOSART_UNPREDICTABLE */
    tosart_op op;         /* TOSART_OP_UNKNOWN for a problem of a block's own inputs, outputs or variables */
    const char *block;
    int64_t index;        /* the operator's place in its block, in running order; or -1 */
    const char *location; /* where the exporter says that the operator came from, or "" */
    const char *tensor;   /* or "" */
    const char *rule;     /* what should hold, such as "each stride is at least 1" */
    const char *value;    /* what was found, such as "stride is 0" */
    const char *message;  /* all of the above in one line, with control characters escaped */
} tosart_problem;

/* It owns its strings, so it may outlive the model. */
typedef struct tosart_report {
    tosart_status verdict; /* TOSART_OK, TOSART_UNPREDICTABLE or TOSART_INVALID_GRAPH */
    const tosart_problem *problems;
    size_t problem_count;
    const char *const *profiles; /* "PRO-INT", "PRO-FP", both, or none where either will do */
    size_t profile_count;
    const char *const *extensions; /* such as "EXT-INT16" */
    size_t extension_count;
    bool is_dynamic; /* some shapes are not known, and the rules that need them wait for tosart_program_create */
} tosart_report;

/* Zero-initialise, then set what you need; NULL stands for the defaults. */
typedef struct tosart_verify_options {
    tosart_level level;
    const tosart_input *inputs; /* NULL, or one for each input; dimensions may stay dynamic */
    size_t input_count;
    uint64_t reserved[4];
} tosart_verify_options;

/* Checks every ERROR_IF, every level check, and each REQUIRE that constants decide. Returns the verdict, with the
 * problem that decided it in `error`, or another status if the model could not be checked.
 * `report` may be NULL. It receives all problems whenever there is a verdict, and NULL otherwise. */
TOSART_API tosart_status tosart_model_verify(const tosart_model *model, const tosart_verify_options *options,
                                             tosart_report **report, tosart_error *error);
/* NULL is ignored. */
TOSART_API void tosart_report_release(tosart_report *report);

#endif
