/* Whether threads speed up a small program depends on how near the cores are and on how often it runs, and both can
 * change. So its context tries both ways now and then, and keeps to the faster. Results are the same either way. */
#pragma once

#include <stdbool.h>

/* A trial is long enough for a sleeping worker to join in. */
enum { SHARING_TRIAL_RUNS = 16, SHARING_ROUND_RUNS = 512 };

/* Starts from zeros. */
typedef struct sharing_trial {
    int run;                              /* within the round */
    double fastest_shared, fastest_alone; /* in seconds */
} sharing_trial;

/* For the next run. */
bool sharing_is_on(const sharing_trial *trial);
void sharing_record(sharing_trial *trial, double seconds);
