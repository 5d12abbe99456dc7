/* Whole samples spread over threads scale better than one sample split among them. */
#include "common/progress.h"
#include "common/report.h"
#include "session/session.h"

#include <pthread.h>
#include <stdlib.h>

/* For a device that takes batches: one worker's files and transfers overlap the other's kernels. */
enum { DEVICE_WORKERS = 2 };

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

/* Gives how many samples it took, from `*first` on. */
static size_t take_samples(sample_queue *queue, size_t most, size_t *first) {
    pthread_mutex_lock(&queue->lock);
    size_t left = queue->failed == SIZE_MAX ? queue->job->sample_count - queue->next : 0;
    size_t count = left < most ? left : most;
    *first = queue->next;
    queue->next += count;
    if (queue->job->sampling != ONE_RUN)
        progress_show(queue->job->sampling == STREAM ? "frames" : "samples", *first, queue->job->sample_count);
    pthread_mutex_unlock(&queue->lock);
    return count;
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
    size_t first, count, finished;
    while ((count = take_samples(queue, self->runner.room, &first))) {
        if (runner_run_samples(&self->runner, first, count, queue->check, &finished, &error) != TOSART_OK)
            record_failure(queue, first + finished, &error);
        for (size_t place = 0; place < finished; place++) {
            runner_select(&self->runner, place);
            queue->receive(queue->user, first + place, &self->runner);
        }
    }
    return NULL;
}

void session_run_samples(const session *job, bool check, sample_receiver *receive, void *user) {
    sample_queue queue = {job, check, receive, user, PTHREAD_MUTEX_INITIALIZER, .failed = SIZE_MAX};
    size_t room = job->sampling == BATCH && !check ? tosart_program_batch_size(job->program) : 1;
    int available = room > 1 ? DEVICE_WORKERS : tosart_program_describe(job->program).threads;
    size_t threads = available > 1 ? (size_t)available : 1;
    size_t side_by_side = job->sampling == BATCH ? (job->sample_count + room - 1) / room : 1;
    size_t count = threads < side_by_side ? threads : side_by_side, started = 1;
    worker *workers = allocate(count, sizeof *workers);
    for (size_t i = 0; i < count; i++)
        workers[i] = (worker){.queue = &queue, .runner = runner_create_with_room(job, (int)(threads / count), room)};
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
