#include "backends/cpu/runtime/sharing.h"

/* A smaller gain is not worth the other cores. */
static const double MOST_SHARED_TIME = 0.9;

bool sharing_is_on(const sharing_trial *trial) {
    if (trial->run < 2 * SHARING_TRIAL_RUNS)
        return trial->run < SHARING_TRIAL_RUNS;
    return trial->fastest_shared < MOST_SHARED_TIME * trial->fastest_alone;
}

void sharing_record(sharing_trial *trial, double seconds) {
    double *fastest = sharing_is_on(trial) ? &trial->fastest_shared : &trial->fastest_alone;
    if (trial->run < 2 * SHARING_TRIAL_RUNS && (trial->run % SHARING_TRIAL_RUNS == 0 || seconds < *fastest))
        *fastest = seconds;
    trial->run = (trial->run + 1) % SHARING_ROUND_RUNS;
}
