/* The rows of the arithmetic operators, and what their lowerings share. */
#pragma once

#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/fixed_point.h"

extern const tfl_operator tfl_sum_operators[], tfl_product_operators[], tfl_division_operators[],
    tfl_comparison_operators[], tfl_unary_operators[], tfl_rectifier_operators[], tfl_smooth_activation_operators[],
    tfl_quantize_operators[], tfl_cast_operators[], tfl_softmax_operators[], tfl_normalization_operators[],
    tfl_reduction_operators[];

enum {
    FLOAT_TYPES = TFL_TYPE(FLOAT32),
    INDEX_TYPES = TFL_TYPE(INT32) | TFL_TYPE(INT64),
    SIGNED_QUANTIZED_TYPES = TFL_TYPE(INT8) | TFL_TYPE(INT16),
    REAL_TYPES = FLOAT_TYPES | TFL_QUANTIZED_TYPES,
    NUMBER_TYPES = REAL_TYPES | INDEX_TYPES,
};

/* The slot of the fused activation in the options of ADD, SUB, MUL and DIV. */
enum { ACTIVATION_OPTION = 0 };

static inline bool is_float(const tfl_tensor *tensor) {
    return type_is_float(tensor->type);
}

/* An int8 or int16 tensor without a scale holds plain integers. */
static inline bool is_quantized(const tfl_tensor *tensor) {
    return tensor->scale > 0 && (tensor->type == TOSART_INT8 || tensor->type == TOSART_INT16);
}

/* uint8 is never plain: the int8 that stands for it has a zero point. */
static inline bool needs_scales(const tfl_tensor *tensor) {
    return is_quantized(tensor) || tensor->file_type == TFL_UINT8;
}

/* Input `index`, which must have the type of the first. */
const tfl_tensor *tfl_matching_input(const lowering *l, int index);
/* The first input, which must have the type of the output, and unless it is a float, a scale. */
const tfl_tensor *tfl_real_input(const lowering *l);
/* From the scale of that input to the output's. */
tfl_multiplier tfl_scale_ratio(const lowering *l);
/* `types` has TFL_TYPE() bits. */
void tfl_expect_output_among(const lowering *l, unsigned types);
/* Sets the output of an operator whose inputs broadcast, with the rank of the highest. */
void tfl_set_broadcast_output(lowering *l, ir_tensor *value);

/* int8, int16 and bool as int32, since few of TOSA's operators take them. Other types stay. */
ir_tensor *tfl_widen(lowering *l, ir_tensor *x);
/* Whether `x` is int64 with values that are known to fit int32, in which they are computed much faster. */
bool tfl_can_narrow(const ir_tensor *x);
/* The first two inputs, widened, or narrowed if both can be. */
typedef struct tfl_pair {
    ir_tensor *a, *b;
} tfl_pair;
tfl_pair tfl_plain_pair(lowering *l);

/* (tensor - zero point) * 2^bits, scaled by `real`: how the operands of a sum or a comparison get one scale. */
ir_tensor *tfl_align(lowering *l, const tfl_tensor *tensor, int bits, double real);
/* ADD that wraps for integers, where TOSA's must not overflow. */
ir_tensor *tfl_wrapping_add(lowering *l, ir_tensor *a, ir_tensor *b);
/* a / b as the operator's result, of floats or of plain integers. */
ir_tensor *tfl_quotient(lowering *l, ir_tensor *a, ir_tensor *b);
/* Reshapes a vector to broadcast along one axis of a tensor of that rank. */
ir_tensor *tfl_along_axis(lowering *l, ir_tensor *vector, int axis, int rank);
