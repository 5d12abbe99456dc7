/* The rules, one file a family. Each works on the checker's current node. */
#pragma once

#include "verify/checker.h"

/* All rules for one node but those of its blocks. Returns whether its operands are of legal number and type. */
bool check_node(checker *c);
/* What holds for any tensor, once its shape is as well known as it will be. */
void check_tensor(checker *c, const ir_tensor *tensor);

bool check_types(checker *c);
void check_elementwise(checker *c);
void check_reduction(checker *c);
void check_convolution(checker *c);
void check_matmul(checker *c);
void check_pool(checker *c);
void check_resize(checker *c);
void check_fft(checker *c);
void check_layout(checker *c);
void check_reshape(checker *c);
void check_indexing(checker *c);
void check_scaled_cast(checker *c);
/* Also gives the output its values, where the inputs' are known. */
void check_shape_operator(checker *c);
/* For a node whose blocks have been copied. */
void check_control(checker *c);
/* The REQUIREs on data, where a constant alone breaks them. A run finds these for itself, and only a run knows
 * whether an inner block is reached. */
void check_constant_data(checker *c);

/* For the operators that take values and scales apart. Whether the node's block size is one for scaled values. */
bool expect_block_size(checker *c);
/* The same for those with a plain form, which has one output and a block size of 1. */
bool expect_form(checker *c);
/* Checks an input's, or derives an output's, shape from that of the values that it scales. */
void check_scales(checker *c, ir_tensor *scales, const ir_tensor *values);

/* How a window moves along one axis. */
typedef struct window_axis {
    int64_t kernel, stride, dilation, pad_before, pad_after;
} window_axis;

/* Checks that an attribute has `count` values, and gives them. */
bool read_attribute(checker *c, const char *name, ir_ints attribute, int count, int64_t *values);
/* The output size for an input of `size`, or UNKNOWN. */
int64_t slide_window(checker *c, window_axis window, int64_t size);
void check_window_level(checker *c, window_axis window);

/* For the `default` of a choice among operators, so that a forgotten one is refused. Returns false. */
bool report_no_rule(checker *c);
