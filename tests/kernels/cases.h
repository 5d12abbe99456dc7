/* A case builds one small random graph round a kernel. With `large` it picks sizes worth timing. */
#pragma once

#include "support/graph.h"

typedef struct kernel_case {
    const char *name;
    void (*build)(test_graph *g, bool large);
} kernel_case;

/* Each list ends with a case whose name is NULL. */
extern const kernel_case window_cases[];
extern const kernel_case gemm_cases[];
extern const kernel_case narrow_cases[];
extern const kernel_case chain_cases[];
extern const kernel_case expression_cases[];
extern const kernel_case layout_cases[];
/* Counts through all the lists; NULL past the end. */
const kernel_case *kernel_case_at(int index);

/* A random window that TOSA allows: `input` is chosen so that the stride divides exactly. */
typedef struct case_axis {
    int input, output, kernel, stride, dilation, before, after;
} case_axis;

case_axis case_window(test_graph *g, int max_output, int max_kernel, int max_stride, int max_dilation);
/* Of rank 1 to 4, with axes that are 1, shorter than a vector, or longer than a block. */
test_shape case_shape(test_graph *g, bool large);
/* An input that is now and then a slice of a wider tensor, or has an axis reversed, so that kernels see strides. */
ir_tensor *case_input(test_graph *g, tosart_type type, test_shape shape);
/* Mostly a constant, and now and then an input. */
ir_tensor *case_weights(test_graph *g, tosart_type type, test_shape shape, double largest);
/* Usually adds a RESCALE and CLAMP, as suits the type of sums whose typical size is `magnitude`. */
ir_tensor *case_finish(test_graph *g, ir_tensor *sums, double magnitude);
/* Makes `result` the output: directly, through an epilogue, or as a part of a CONCAT. */
void case_output(test_graph *g, ir_tensor *result);
