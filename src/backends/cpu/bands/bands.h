/* Depth-first execution. A chain of convolutions and pools whose tensors would overflow the cache becomes one job,
 * which takes a band of rows through the whole chain. The tensors between its steps then exist only as those bands. */
#pragma once

#include "backends/cpu/runtime/builder.h"

/* Call it once every step has its jobs. It changes lifetimes, so the arena must then be laid out again. */
void cpu_form_bands(cpu_builder *builder);
