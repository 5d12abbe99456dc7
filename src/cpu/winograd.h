#pragma once

#include "cpu/builder.h"

/* Builds a convolution by Winograd's algorithm, or returns false if that is not allowed or would not be faster. */
bool cpu_build_winograd(cpu_builder *builder, const plan_step *step);
