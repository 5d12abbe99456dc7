/* Each thread starts on its own share of a job, which keeps a tensor's rows in one core's cache from step to step,
 * and then steals from the ends of the others'. So nobody ever waits for a thread that has not woken or started. */
#include "backends/cpu/runtime/threads.h"

#include "backends/cpu/tuning.h"
#include "base/numbers.h"
#include "os/float_mode.h"
#include "os/process.h"
#include "os/processor.h"
#include "os/thread.h"

enum { SPINS_BETWEEN_CLOCK_READS = 128 };

typedef struct worker {
    /* Chunks not yet taken: the first in the low half, the end in the high half. */
    _Alignas(CACHE_LINE) _Atomic uint64_t share;
    thread_pool *pool;
    os_thread thread;
} worker;

struct thread_pool {
    worker *workers; /* the first is the caller */
    int threads, started;
    int process;

    /* The job. A thread reads it only after taking a chunk, and it does not change until all chunks are done. */
    _Alignas(CACHE_LINE) pool_function *function;
    const void *argument;
    int64_t items;
    int chunks;
    atomic_uint epoch; /* changes with each job; sleepers wait on it */
    atomic_int sleepers;
    atomic_bool stopping;
    _Alignas(CACHE_LINE) atomic_int unfinished;
};

int available_cpus(void) {
    return (int)min64(os_available_cpus(), MAX_THREADS);
}

/* Takes half of what is left of a share: its owner from the front, a thief from the back. */
static bool take_chunks(worker *owner, bool stealing, int64_t *first, int64_t *end) {
    uint64_t share = atomic_load_explicit(&owner->share, memory_order_relaxed), rest;
    do {
        int64_t low = (int64_t)(share & UINT32_MAX), high = (int64_t)(share >> 32), count = (high - low + 1) / 2;
        if (!count)
            return false;
        *first = stealing ? high - count : low;
        *end = *first + count;
        rest = stealing ? share - ((uint64_t)count << 32) : share + (uint64_t)count;
    } while (!atomic_compare_exchange_weak_explicit(&owner->share, &share, rest, memory_order_acquire,
                                                    memory_order_relaxed));
    return true;
}

static void work(thread_pool *pool, int self) {
    int done = 0;
    for (int i = 0; i < pool->threads; i++) {
        int64_t first, end;
        while (take_chunks(&pool->workers[(self + i) % pool->threads], i != 0, &first, &end)) {
            pool->function(pool->argument, self, ceil_div(pool->items * first, pool->chunks),
                           ceil_div(pool->items * end, pool->chunks));
            done += (int)(end - first);
        }
    }
    if (done)
        atomic_fetch_sub_explicit(&pool->unfinished, done, memory_order_release);
}

static void await_epoch(thread_pool *pool, unsigned seen) {
    double deadline = 0;
    for (int spins = 1; atomic_load_explicit(&pool->epoch, memory_order_acquire) == seen; spins++) {
        os_relax();
        if (spins % SPINS_BETWEEN_CLOCK_READS)
            continue;
        double now = os_seconds();
        if (!deadline)
            deadline = now + WORKER_SPIN_SECONDS;
        if (now < deadline) {
            /* With more threads than cores, the one that everybody waits for may need this core. */
            os_yield();
            continue;
        }
        atomic_fetch_add(&pool->sleepers, 1);
        os_wait(&pool->epoch, seen);
        atomic_fetch_sub(&pool->sleepers, 1);
    }
}

static void *serve(void *argument) {
    worker *self = argument;
    thread_pool *pool = self->pool;
    os_use_standard_float_mode();
    for (;;) {
        unsigned seen = atomic_load(&pool->epoch);
        if (atomic_load(&pool->stopping))
            return NULL;
        work(pool, (int)(self - pool->workers));
        await_epoch(pool, seen);
    }
}

static void announce(thread_pool *pool) {
    atomic_fetch_add(&pool->epoch, 1);
    if (atomic_load(&pool->sleepers))
        os_wake_all(&pool->epoch);
}

static void start_workers(thread_pool *pool) {
    pool->process = os_process_id();
    atomic_store(&pool->sleepers, 0);
    for (pool->started = 1; pool->started < pool->threads; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        if (!os_thread_start(&next->thread, serve, next))
            break;
    }
}

static void stop_workers(void *resource) {
    thread_pool *pool = resource;
    if (pool->process != os_process_id())
        return;
    atomic_store(&pool->stopping, true);
    announce(pool);
    for (int i = 1; i < pool->started; i++)
        os_thread_join(pool->workers[i].thread);
}

thread_pool *pool_create(arena *memory, int threads) {
    thread_pool *pool = arena_buffer(memory, sizeof *pool);
    pool->workers = arena_buffer(memory, (size_t)threads * sizeof(worker));
    pool->threads = threads;
    start_workers(pool);
    arena_on_release(memory, stop_workers, pool);
    return pool;
}

void pool_begin(thread_pool *pool) {
    if (pool->process != os_process_id())
        start_workers(pool);
    announce(pool);
}

void pool_run(thread_pool *pool, pool_function *function, const void *argument, int64_t items, int chunks) {
    pool->function = function;
    pool->argument = argument;
    pool->items = items;
    pool->chunks = chunks;
    atomic_store_explicit(&pool->unfinished, chunks, memory_order_relaxed);
    for (int i = 0; i < pool->threads; i++) {
        uint64_t first = (uint64_t)ceil_div((int64_t)chunks * i, pool->threads);
        uint64_t end = (uint64_t)ceil_div((int64_t)chunks * (i + 1), pool->threads);
        atomic_store_explicit(&pool->workers[i].share, first | end << 32, memory_order_release);
    }
    announce(pool);
    work(pool, 0);
    for (unsigned spins = 1; atomic_load_explicit(&pool->unfinished, memory_order_acquire); spins++) {
        os_relax();
        if (spins % SPINS_BETWEEN_CLOCK_READS == 0)
            os_yield();
    }
}
