/* Two models that run side by side. Outputs are numbered as in their programs: the model's, then the tensors. */
#ifndef CLI_COMPARE_MODELS_H
#define CLI_COMPARE_MODELS_H

#include "compare/compare.h"

#define NO_PARTNER SIZE_MAX

/* One output of A's program, with the one of B's that it is compared with. */
typedef struct partnership {
    size_t partner; /* or NO_PARTNER */
    array_pair pair;
    int64_t dims_a[TOSART_MAX_RANK + 1], dims_b[TOSART_MAX_RANK + 1]; /* with the samples' axis, if any */
} partnership;

typedef struct model_pair {
    session *a, *b;
    partnership *partnerships;
    uint32_t *checksums_a, *checksums_b; /* of each output's values in all samples */
} model_pair;

/* Adds the outputs to the comparison, and says where the models part. */
void report_models(comparison *self, const model_pair *models, json_t *report);

#endif
