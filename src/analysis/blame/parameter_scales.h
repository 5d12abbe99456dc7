/* Scales that follow from a convolution's quantized weights and bias, set beside their float twins. */
#pragma once

#include "analysis/blame/fit.h"

/* A bias has the scale of the input times that of the weights. 0 unless a paired convolution reads this input, and has
 * a bias that is large enough to tell. */
double scale_from_bias(const study *whole, const point *input);
/* Sets a paired point's scale, as fit_scale does. But coarse weights weaken a layer's results, and a fit would take
 * that for a larger scale and pass the error on. Then the scale comes from those of its input and its weights. */
void find_scale(const study *whole, point *at, const fit *found);
