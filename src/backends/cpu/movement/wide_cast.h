#pragma once

#include "backends/cpu/runtime/builder.h"

/* For a STEP_REFERENCE. Returns false, having added no job, unless it is a CAST from or to a 64-bit integer. */
bool cpu_build_wide_cast(cpu_builder *builder, const plan_step *step);
