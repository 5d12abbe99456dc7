#pragma once

#include "backends/cpu/kernels/window.h"

/* Defined at the levels that have dot_bytes. */
depthwise_3x3_function FOR_ISA(compute_depthwise_3x3);
