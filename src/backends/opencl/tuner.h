/* Chooses a tiling for each step: from the cache, by a search, or else by the family's rule. */
#pragma once

#include "backends/opencl/trial.h"

/* `tasks` has an entry for each step of the plan, and so has `chosen`. */
tosart_status tuner_choose(workbench *bench, const kernel_task *tasks, int count, tiling *chosen, tosart_error *error);
/* Records the tiling that the driver took in place of the chosen one. */
void tuner_remember(workbench *bench, const kernel_task *task, tiling tiles);
