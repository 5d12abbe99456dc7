/* What happens to a process: fork after use, too few threads, a full disk and a kill during a write. */
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tosart/graph.h>
#include <unistd.h>

#include "faults/allocator.h"
#include "faults/sample.h"

static int wait_for(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static long threads_started_in_children, runs_short_of_a_worker;

/* The child runs one context, and releases another whose workers it never had. */
static void fork_after_use(const sample *given) {
    arena memory = {0};
    void **outputs = sample_outputs(given, &memory);
    tosart_program *program = sample_program(given, 3);
    tosart_context *contexts[2];
    for (int i = 0; i < 2; i++) {
        must(tosart_context_create(program, 0, &contexts[i], &last_error));
        assert_true(sample_runs_right(given, contexts[i], outputs));
    }
    pid_t child = fork();
    long before = resources_held();
    bool right = sample_runs_right(given, contexts[0], outputs);
    long started = resources_held() - before;
    tosart_context_release(contexts[0]);
    tosart_context_release(contexts[1]);
    if (child == 0)
        _exit(right ? (int)started : 100);
    int status = wait_for(child);
    assert_true(right && WIFEXITED(status) && WEXITSTATUS(status) <= 2);
    threads_started_in_children += WEXITSTATUS(status);
    tosart_program_release(program);
    arena_release(&memory);
}

static void a_child_starts_its_own_workers(void **state) {
    (void)state;
#ifdef INSTRUMENTED
    skip(); /* a sanitizer's allocator stays locked in the child if a worker was starting at the fork */
#endif
    each_sample(true, fork_after_use);
    assert_true(threads_started_in_children > 0);
}

/* A context starts its workers last, and then records that they are to be stopped. */
static void run_short_of_a_worker(const sample *given) {
    arena memory = {0};
    tosart_program *program = sample_program(given, 3);
    tosart_context *context;
    allocator_plan(-1);
    allocator_switch(true);
    must(tosart_context_create(program, 0, &context, &last_error));
    tosart_context_release(context);
    allocator_plan(allocator_count() - 2);
    tosart_status status = tosart_context_create(program, 0, &context, &last_error);
    allocator_switch(false);
    assert_true(status == TOSART_NO_MEMORY || sample_runs_right(given, context, sample_outputs(given, &memory)));
    runs_short_of_a_worker += status == TOSART_OK;
    tosart_context_release(context);
    tosart_program_release(program);
    arena_release(&memory);
}

static void a_worker_that_cannot_start_is_done_without(void **state) {
    (void)state;
    each_sample(true, run_short_of_a_worker);
    assert_true(runs_short_of_a_worker > 0);
}

/* Past a limit on file size a write fails, as on a full disk; unless SIGXFSZ is ignored, it kills the writer. */
static void saving_is_all_or_nothing(void **state) {
    (void)state;
    char folder[] = "/tmp/tosart-saving-XXXXXX";
    tosart_model *model, *kept;
    must(tosart_model_load_file("examples/digits/model.tosa", NULL, &model, &last_error));
    assert_int_equal(chdir(mkdtemp(folder)), 0);
    must(tosart_model_save_file(model, "m.tosa", &(tosart_save_options){.version = "1.0"}, &last_error));
    for (int killed = 0; killed < 2; killed++) {
        pid_t child = fork();
        if (child == 0) {
            signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
            tosart_model_save_file(model, "m.tosa", &(tosart_save_options){.version = "1.1"}, &last_error);
            _exit(last_error.status != TOSART_IO_ERROR || !strstr(last_error.message, "m.tosa: cannot write"));
        }
        int status = wait_for(child);
        assert_true(killed ? WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ : status == 0);
        must(tosart_model_load_file("m.tosa", NULL, &kept, &last_error));
        assert_string_equal(tosart_model_version(kept), "1.0.0");
        tosart_model_release(kept);
        glob_t left = {0};
        assert_int_equal(glob(".tosart-*", 0, NULL, &left) == 0, killed);
        if (killed)
            unlink(left.gl_pathv[0]);
        globfree(&left);
    }
    tosart_model_release(model);
    assert_int_equal(unlink("m.tosa") | rmdir(folder), 0);
}

int main(void) {
    static const struct CMUnitTest tests[] = {cmocka_unit_test(a_child_starts_its_own_workers),
                                              cmocka_unit_test(a_worker_that_cannot_start_is_done_without),
                                              cmocka_unit_test(saving_is_all_or_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
