#pragma once

#include "backends/cpu/runtime/builder.h"

/* For a STEP_REFERENCE. Returns false, having added no job, unless it is an FFT2D or RFFT2D. */
bool cpu_build_fft(cpu_builder *builder, const plan_step *step);
