#pragma once

#include "backends/cpu/runtime/builder.h"

/* For a STEP_MATMUL. Returns false, having added no job, for one that does not suit it. */
bool cpu_build_few_rows(cpu_builder *builder, const plan_step *step);
