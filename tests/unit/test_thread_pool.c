#include <dirent.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/cpu/runtime/threads.h"

#include <cmocka.h>

enum { ITEMS = 257, THREADS = 4 };

static atomic_int visits[ITEMS], threads_seen;

static void count_visits(const void *argument, int thread, int64_t begin, int64_t end) {
    (void)argument;
    (void)thread;
    for (int64_t item = begin; item < end; item++)
        atomic_fetch_add(&visits[item], 1);
}

static void every_item_is_done_once(void **state) {
    (void)state;
    arena memory = {0};
    thread_pool *pool = pool_create(&memory, THREADS);
    for (int items = 1; items <= ITEMS; items++) {
        pool_run(pool, count_visits, NULL, items, 1 + items * 7 / 11 % 64);
        for (int item = 0; item < ITEMS; item++)
            assert_int_equal(atomic_exchange(&visits[item], 0), item < items);
    }
    arena_release(&memory);
}

/* Ends only if every thread takes a part. */
static void meet(const void *argument, int thread, int64_t begin, int64_t end) {
    (void)argument;
    (void)begin;
    (void)end;
    atomic_fetch_or(&threads_seen, 1 << thread);
    while (atomic_load(&threads_seen) != (1 << THREADS) - 1)
        sched_yield();
}

static int running_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    int running = 0;
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], mode = 0;
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = task->d_name[0] == '.' || strtol(task->d_name, NULL, 10) == getpid() ? NULL : fopen(path, "r");
        if (!file)
            continue;
        running += fscanf(file, "%*d %*s %c", &mode) != 1 || mode != 'S';
        fclose(file);
    }
    closedir(tasks);
    return running;
}

static void idle_workers_sleep_and_wake_again(void **state) {
    (void)state;
    arena memory = {0};
    thread_pool *pool = pool_create(&memory, THREADS);
    for (int round = 0; round < 3; round++) {
        atomic_store(&threads_seen, 0);
        pool_run(pool, meet, NULL, THREADS, THREADS);
        int tries = 30000;
        while (running_threads() && --tries)
            usleep(1000);
        assert_true(tries);
    }
    arena_release(&memory);
}

static void affinity_limits_the_default(void **state) {
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_int_equal(available_cpus(), CPU_COUNT(&all));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(available_cpus(), 1);
    sched_setaffinity(0, sizeof all, &all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_done_once),
        cmocka_unit_test(idle_workers_sleep_and_wake_again),
        cmocka_unit_test(affinity_limits_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
