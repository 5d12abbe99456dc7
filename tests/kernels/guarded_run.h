/* Runs a CPU program with no control flow, with every buffer and scratch area between pages that fault. */
#pragma once

#include "api/program.h"
#include "support/random.h"

/* Jobs are cut into random ranges, run out of order, so no result may depend on how threads share them.
 * Returns NULL, or what went wrong. */
const char *guarded_run(const tosart_program *program, random_source *random, void *const *inputs,
                        void *const *outputs);
