/* Processes that update one cache file at once, and are killed while they do. */
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <tosart/clcache.h>

#include "support/random.h"

enum { ROUNDS = 200, WRITERS = 3 };

static char folder[64], path[96];

static int make_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/tosart-writers-XXXXXX");
    bool made = mkdtemp(folder);
    snprintf(path, sizeof path, "%s/shared.cache", folder);
    return !made;
}

static int remove_entry(const char *name, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(name);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(folder, remove_entry, 4, FTW_DEPTH);
}

static bool add_entry(uint32_t number) {
    tosart_clcache_tuning tuning = {"kernel", {&number, 1}, {&number, 1}, .time_cost = 1};
    tosart_clcache_backend backend = {.device_name = number % 2 ? "odd" : "even", .tunings = {&tuning, 1}};
    return tosart_clcache_update_file(&(tosart_clcache){.backends = {&backend, 1}}, path, NULL) == TOSART_OK;
}

/* The file must be sound, whenever it is read. */
static uint32_t count_entries_below(uint32_t bound) {
    const tosart_clcache *cache;
    tosart_error error;
    if (tosart_clcache_load_file(path, &cache, &error) || tosart_clcache_check(cache, NULL, NULL, &error))
        fail_msg("%s", error.message);
    uint32_t count = 0;
    for (size_t b = 0; b < cache->backends.count; b++)
        for (size_t i = 0; i < cache->backends.at[b].tunings.count; i++)
            count += cache->backends.at[b].tunings.at[i].global_size.at[0] < bound;
    tosart_clcache_release(cache);
    return count;
}

static void racing_writers_lose_nothing(void **state) {
    (void)state;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        int gate[2], status;
        assert_int_equal(pipe(gate), 0);
        for (uint32_t writer = 0; writer < WRITERS; writer++)
            if (!fork()) {
                close(gate[1]);
                _exit(read(gate[0], &status, 1) || !add_entry(round * WRITERS + writer));
            }
        close(gate[0]);
        close(gate[1]);
        while (wait(&status) > 0) {
            assert_int_equal(status, 0);
            assert_int_equal(count_entries_below(round * WRITERS), round * WRITERS);
        }
    }
    assert_int_equal(count_entries_below(UINT32_MAX), ROUNDS * WRITERS);
}

static void killed_writers_lose_nothing_that_they_finished(void **state) {
    (void)state;
    random_source source = {1};
    uint32_t finished = 1;
    assert_true(add_entry(0));
    for (int round = 0; round < ROUNDS; round++) {
        int reports[2], status;
        assert_int_equal(pipe(reports), 0);
        pid_t writer = fork();
        assert_true(writer >= 0);
        if (!writer) {
            while (add_entry(finished++) && write(reports[1], &finished, sizeof finished) > 0)
                ;
            _exit(1);
        }
        close(reports[1]);
        usleep((useconds_t)random_between(&source, 0, 6000));
        kill(writer, SIGKILL);
        waitpid(writer, &status, 0);
        assert_true(WIFSIGNALED(status));
        while (read(reports[0], &finished, sizeof finished) > 0)
            ;
        close(reports[0]);
        assert_int_equal(count_entries_below(finished), finished);
    }
    assert_true(add_entry(finished));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(racing_writers_lose_nothing, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(killed_writers_lose_nothing_that_they_finished, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
