/* Results do not depend on the caller's floating-point mode, or on what happens to a model's file. */
#include <fcntl.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <tosart/tosart.h>

#include "support/description.h"

static tosart_error error;

static void must(tosart_status status) {
    if (status != TOSART_OK)
        fail_msg("%s", error.message);
}

static tosart_model *build(const tosart_block *block) {
    tosart_model *model;
    must(tosart_model_build(&(tosart_graph){.regions = &(tosart_region){"main", block, 1}, .region_count = 1}, NULL,
                            &model, &error));
    return model;
}

static tosart_context *prepare(tosart_model *model, const char *device, int threads) {
    tosart_program *program;
    tosart_context *context;
    must(tosart_program_create(model, &(tosart_program_options){.device = device, .threads = threads}, &program,
                               &error));
    must(tosart_context_create(program, 0, &context, &error));
    tosart_program_release(program);
    return context;
}

#if defined(__x86_64__)
enum { FLUSH_TO_ZERO = 0x8040 };

static uint64_t control_bits(void) {
    return __builtin_ia32_stmxcsr() & ~0x3fu;
}

static void set_control_bits(uint64_t bits) {
    __builtin_ia32_ldmxcsr((unsigned)bits);
}
#else
enum { FLUSH_TO_ZERO = 1 << 24 };

static uint64_t control_bits(void) {
    uint64_t bits;
    __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
}

static void set_control_bits(uint64_t bits) {
    __asm__ volatile("msr fpcr, %0" : : "r"(bits));
}
#endif

enum { PAIRS = 1 << 17 };

/* y = x + (half + half). 1 + 2^-139 rounds to 1 unless rounding is upward, and 2^-139 + 2^-139 is subnormal. */
static void floats_ignore_the_callers_mode_and_leave_it(void **state) {
    (void)state;
    static const float half = 0x1p-140f, given[2] = {1, 0x1p-139f}, expected[2] = {1, 0x1p-138f};
    static float x[PAIRS][2], y[PAIRS][2];
    for (int i = 0; i < PAIRS; i++)
        memcpy(x[i], given, sizeof given);
    const tosart_block sum = {"main",
                              TENSORS({SHAPED("x", FP32, 2 * PAIRS)}, {SHAPED("half", FP32, 1), .data = &half},
                                      {SHAPED("whole", FP32, 1)}, {SHAPED("y", FP32, 2 * PAIRS)}),
                              OPERATORS({TOSART_OP_ADD, INPUTS("half", "half"), OUTPUTS("whole")},
                                        {TOSART_OP_ADD, INPUTS("x", "whole"), OUTPUTS("y")}),
                              INPUTS("x"), OUTPUTS("y")};
    fenv_t standard;
    fegetenv(&standard);
    fesetround(FE_UPWARD);
    set_control_bits(control_bits() | FLUSH_TO_ZERO);
    uint64_t callers = control_bits();
    int wrong = 0;
    for (int threads = 0; threads <= 3; threads++) {
        tosart_model *model = build(&sum);
        tosart_context *context = prepare(model, threads ? "cpu" : "reference", threads);
        for (int run = 0; run < (threads > 1 ? 8 : 1); run++) {
            must(tosart_context_run(context, (const void *[]){x}, (void *[]){y}, &error));
            for (int i = 0; i < PAIRS; i++)
                wrong += memcmp(y[i], expected, sizeof expected) != 0;
        }
        tosart_context_release(context);
        tosart_model_release(model);
    }
    float converted[2];
    tosart_from_doubles(TOSART_FP32, (const double[]){0x1.00000001p0, 0x1p-138}, 2, converted);
    bool is_restored = control_bits() == callers && fegetround() == FE_UPWARD;
    fesetenv(&standard);
    assert_int_equal(wrong, 0);
    assert_memory_equal(converted, expected, sizeof expected);
    assert_true(is_restored);
}

/* A table of many rows is read from the mapped file at every run. */
enum { FEW_ROWS = 16, MANY_ROWS = 2 << 20 };

typedef struct lookup {
    char path[32];
    int rows;
    tosart_model *model;
    tosart_context *context;
} lookup;

static tosart_model *table_of(int rows, int32_t value) {
    int32_t *table = malloc((size_t)rows * sizeof *table);
    for (int i = 0; i < rows; i++)
        table[i] = value;
    tosart_model *model = build(&(tosart_block){
        "main",
        TENSORS({SHAPED("table", INT32, 1, rows, 1), .data = table}, {SHAPED("index", INT32, 1, 1)},
                {SHAPED("row", INT32, 1, 1, 1)}),
        OPERATORS({TOSART_OP_GATHER, INPUTS("table", "index"), OUTPUTS("row")}), INPUTS("index"), OUTPUTS("row")});
    free(table);
    return model;
}

static void save_table(const lookup *file, int32_t value, bool in_place) {
    tosart_model *model = table_of(file->rows, value);
    void *data;
    size_t size;
    if (in_place) {
        must(tosart_model_save_memory(model, NULL, &data, &size, &error));
        int descriptor = open(file->path, O_WRONLY);
        assert_int_equal(write(descriptor, data, size), size);
        close(descriptor);
        free(data);
    } else {
        must(tosart_model_save_file(model, file->path, NULL, &error));
    }
    tosart_model_release(model);
}

static lookup open_table(int rows) {
    lookup file = {.path = "/tmp/tosart-table-XXXXXX", .rows = rows};
    close(mkstemp(file.path));
    save_table(&file, 1, true);
    must(tosart_model_load_file(file.path, NULL, &file.model, &error));
    file.context = prepare(file.model, "cpu", 1);
    return file;
}

static void expect_and_close(const lookup *file, bool is_readable) {
    int32_t index = file->rows / 2, row = 0;
    tosart_status status = tosart_context_run(file->context, (const void *[]){&index}, (void *[]){&row}, &error);
    assert_int_equal(status, is_readable ? TOSART_OK : TOSART_IO_ERROR);
    assert_true(is_readable ? row == 1 : strstr(error.message, file->path) && strstr(error.message, "changed"));
    assert_string_equal(tosart_model_input(file->model, 0).name, "index");

    tosart_program *program;
    void *saved = NULL;
    size_t size;
    assert_int_equal(tosart_program_create(file->model, NULL, &program, &error), status);
    assert_int_equal(tosart_model_save_memory(file->model, NULL, &saved, &size, &error), status);
    free(saved);
    tosart_program_release(program);
    tosart_context_release(file->context);
    tosart_model_release(file->model);
    unlink(file->path);
}

static void a_changed_file_gives_the_first_results_or_an_error(void **state) {
    (void)state;
    for (int is_small = 0; is_small < 2; is_small++) {
        int rows = is_small ? FEW_ROWS : MANY_ROWS;
        lookup file = open_table(rows);
        save_table(&file, 2, true);
        expect_and_close(&file, is_small);

        file = open_table(rows);
        assert_int_equal(truncate(file.path, 0), 0);
        expect_and_close(&file, is_small);

        file = open_table(rows);
        save_table(&file, 2, false);
        expect_and_close(&file, true);
    }
}

static void exit_with_7(int number) {
    (void)number;
    _exit(7);
}

/* The handler is installed once for a process, so this test comes before any that maps a model. */
static void other_bus_errors_reach_the_application(void **state) {
    (void)state;
    for (int has_handler = 0; has_handler < 2; has_handler++) {
        pid_t child = fork();
        if (child == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            signal(SIGBUS, has_handler ? exit_with_7 : SIG_DFL);
            lookup file = open_table(MANY_ROWS);
            const volatile char *own = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(file.path, O_RDONLY), 0);
            _exit(truncate(file.path, 0) || unlink(file.path) || *own);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(has_handler ? WIFEXITED(status) && WEXITSTATUS(status) == 7
                                : WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
    }
}

int main(void) {
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_bus_errors_reach_the_application),
        cmocka_unit_test(a_changed_file_gives_the_first_results_or_an_error),
        cmocka_unit_test(floats_ignore_the_callers_mode_and_leave_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
