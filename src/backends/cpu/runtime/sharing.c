#include "backends/cpu/runtime/sharing.h"

#include <math.h>

#include "backends/cpu/runtime/program.h"
#include "backends/cpu/runtime/threads.h"
#include "base/numbers.h"

/* Whether a third of the work is in jobs of that size or more. Threads would slow the others down. */
static bool has_jobs_of(const cpu_program *program, double cycles) {
    double shared = 0, alone = WAKING_CYCLES;
    for (int i = 0; i < program->jobs.count; i++) {
        const cpu_job *job = &program->jobs.at[i];
        if (job->items > 1 && job->cycles >= cycles)
            shared += job->cycles;
        else
            alone += job->cycles;
    }
    return shared > alone / 2;
}

cpu_sharing cpu_choose_sharing(const cpu_program *program) {
    if (!program->jobs.count)
        return SHARING_NEVER;
    if (has_jobs_of(program, ALWAYS_SHARED_CYCLES))
        return SHARING_ALWAYS;
    return has_jobs_of(program, MIN_TRIAL_CYCLES) ? SHARING_ON_TRIAL : SHARING_NEVER;
}

int cpu_useful_threads(const cpu_program *program, int threads) {
    static const int most[] = {
        [SHARING_NEVER] = 1, [SHARING_ON_TRIAL] = MAX_TRIAL_THREADS, [SHARING_ALWAYS] = MAX_THREADS};
    return (int)min64(threads, most[program->sharing]);
}

int cpu_count_chunks(const cpu_job *job, int64_t result_bytes, int threads) {
    int64_t cycles = (int64_t)fmin(job->cycles, 1e15), chunks;
    if (cycles < MIN_SHARED_CYCLES) {
        chunks = result_bytes >= MIN_SHARED_RESULT_BYTES ? min64(threads, 2) : 1;
    } else {
        int64_t helpful_threads = min64(threads, 2 * cycles / MIN_SHARED_CYCLES);
        int64_t chunks_each = clamp64(cycles / ((int64_t)threads * MIN_STOLEN_CYCLES), 1, MAX_CHUNKS_PER_THREAD);
        chunks = helpful_threads * chunks_each;
    }
    return (int)min64(chunks, job->items);
}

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
