#include "formats/tflite/arithmetic/families.h"

const tfl_operator *const tfl_arithmetic_families[] = {
    tfl_sum_operators,
    tfl_product_operators,
    tfl_division_operators,
    tfl_comparison_operators,
    tfl_unary_operators,
    tfl_rectifier_operators,
    tfl_smooth_activation_operators,
    tfl_quantize_operators,
    tfl_cast_operators,
    tfl_softmax_operators,
    tfl_normalization_operators,
    tfl_reduction_operators,
    NULL,
};
