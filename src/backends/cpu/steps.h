/* What prepare.c calls to turn each kind of step into jobs. Each function has its own file. */
#pragma once

#include "backends/cpu/runtime/builder.h"

void cpu_build_map(cpu_builder *builder, const plan_step *step);
void cpu_build_copy(cpu_builder *builder, const plan_step *step);
void cpu_build_gemm(cpu_builder *builder, const plan_step *step);
void cpu_build_depthwise(cpu_builder *builder, const plan_step *step);
void cpu_build_pool(cpu_builder *builder, const plan_step *step);
void cpu_build_reduce(cpu_builder *builder, const plan_step *step);
void cpu_build_resize(cpu_builder *builder, const plan_step *step);
void cpu_build_indexed(cpu_builder *builder, const plan_step *step);
/* These return false, having added no job, for a step that does not suit them. */
bool cpu_build_winograd(cpu_builder *builder, const plan_step *step);
bool cpu_build_block_cast(cpu_builder *builder, const plan_step *step);
bool cpu_build_wide_map(cpu_builder *builder, const plan_step *step);
bool cpu_build_wide_rescale(cpu_builder *builder, const plan_step *step);
