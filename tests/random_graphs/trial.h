/* One graph with its inputs and expected results, and what can be done with it. */
#pragma once

#include "random_graphs/oracle.h"
#include "support/graph.h"

typedef struct trial {
    long seed;
    test_graph g;
    oracle expected;
    verdict verdict;
    verdict wild_verdict; /* on random bits, once it has run */
    const char *device;   /* "cpu" stands for every level that the processor has */
} trial;

/* Runs the graph from its file. Returns whether every run gave what it should, and prints the first that did not. */
bool trial_passes(trial *t);

/* Cuts the graph down to a part of it that `fails`, with no node or output to spare. */
void shrink(trial *t, bool (*fails)(trial *t));

/* Writes model.tosa, input-N.npy, expected-N.npy and case.json into a new folder of `parent`, named after the seed.
 * `upgrade` makes the model one that Arm's tools take. */
void write_case(trial *t, const char *parent, bool upgrade);
