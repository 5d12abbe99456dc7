/* The parts of this level's window_kernels. */
#pragma once

#include "backends/cpu/kernels/window.h"

depthwise_float_function *FOR_ISA(choose_depthwise)(const depthwise_floats *filter);
pool_kernel *FOR_ISA(choose_pool)(tosart_type type, bool average, bool ignore_nan);
split_average FOR_ISA(choose_split_average)(tosart_type type);
