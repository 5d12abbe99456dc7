/* Whole samples spread over threads scale better than one sample split among them. */
#include "common/progress.h"
#include "common/report.h"
#include "session/session.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct sample_queue {
    const session *job;
    bool check;
    sample_receiver *receive;
    void *user;
    pthread_mutex_t lock;
    size_t next;
    size_t failed; /* the lowest sample that failed, or SIZE_MAX */
    tosart_error error;
} sample_queue;

typedef struct worker {
    sample_queue *queue;
    runner runner;
    pthread_t thread;
} worker;

static bool take_sample(sample_queue *queue, size_t *sample) {
    pthread_mutex_lock(&queue->lock);
    *sample = queue->next++;
    bool more = *sample < queue->job->sample_count && queue->failed == SIZE_MAX;
    if (queue->job->sampling != ONE_RUN)
        progress_show(queue->job->sampling == STREAM ? "frames" : "samples", *sample, queue->job->sample_count);
    pthread_mutex_unlock(&queue->lock);
    return more;
}

static void record_failure(sample_queue *queue, size_t sample, const tosart_error *error) {
    pthread_mutex_lock(&queue->lock);
    if (sample < queue->failed) {
        queue->failed = sample;
        queue->error = *error;
    }
    pthread_mutex_unlock(&queue->lock);
}

static void *work(void *argument) {
    worker *self = argument;
    sample_queue *queue = self->queue;
    tosart_error error;
    for (size_t sample = 0; take_sample(queue, &sample);) {
        if (runner_run_sample(&self->runner, sample, queue->check, &error) == TOSART_OK)
            queue->receive(queue->user, sample, &self->runner);
        else
            record_failure(queue, sample, &error);
    }
    return NULL;
}

void session_run_samples(const session *job, bool check, sample_receiver *receive, void *user) {
    sample_queue queue = {job, check, receive, user, PTHREAD_MUTEX_INITIALIZER, .failed = SIZE_MAX};
    int available = tosart_program_describe(job->program).threads;
    size_t threads = available > 1 ? (size_t)available : 1;
    size_t side_by_side = job->sampling == BATCH ? job->sample_count : 1;
    size_t count = threads < side_by_side ? threads : side_by_side, started = 1;
    worker *workers = allocate(count, sizeof *workers);
    for (size_t i = 0; i < count; i++)
        workers[i] = (worker){.queue = &queue, .runner = runner_create(job, (int)(threads / count))};
    while (started < count && pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < count; i++)
        runner_release(&workers[i].runner);
    free(workers);
    progress_clear();
    if (queue.failed != SIZE_MAX)
        or_exit(queue.error.status, &queue.error);
}
