/* A quantized bias has the scale of the input times that of the weights, so its float twin gives the input's away. */
#pragma once

#include "analysis/blame/study.h"

/* 0 unless a paired convolution reads the input, and has a bias that is large enough to tell. */
double scale_from_bias(const study *whole, const point *input);
