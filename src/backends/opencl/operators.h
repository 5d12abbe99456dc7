/* The elementwise operators and the number formats, as OpenCL C on vectors. */
#pragma once

#include "backends/opencl/source.h"

/* The names of an operator's arguments; NULL past the last. `type` is that of the first. */
typedef struct argument_texts {
    const char *a, *b, *c;
    tosart_type type;
} argument_texts;

/* Value N of an expression is the vector vN. */
argument_texts arguments_of(kernel_source *s, const plan_expression *expression, const plan_value *value);
const char *applied_text(kernel_source *s, const plan_value *value, argument_texts in);

/* What RESCALE, and MUL with a shift, give before they are cut to 32 bits. */
const char *scaled_text(kernel_source *s, const plan_value *value, argument_texts in);
const char *shifted_product_text(kernel_source *s, const plan_value *value, argument_texts in);
/* Clamps the variable `name`, which it reads several times. */
const char *float_clamp_text(kernel_source *s, const char *name, float low, float high, tosart_nan_mode nan_mode);

/* From a vector as it is stored to lanes, and back. */
const char *decoded_text(kernel_source *s, tosart_type type, const char *stored);
const char *encoded_text(kernel_source *s, tosart_type type, const char *lanes);
/* Lanes that are rounded to the type. */
const char *rounded_text(kernel_source *s, tosart_type type, const char *lanes);

/* One turn of a reduction (or MAXIMUM or MINIMUM), and the scalar that changes nothing in it. */
const char *combined_text(arena *memory, tosart_op op, tosart_type type, tosart_nan_mode nan_mode, const char *a,
                          const char *b);
const char *identity_text(tosart_op op, tosart_type type, tosart_nan_mode nan_mode);
