/* The CPU's settings and tables, and the names of devices. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/target.h"
#include "base/numbers.h"

#include <cmocka.h>
#include <tosart/device.h>

static void a_cache_size_may_have_a_unit(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t bytes;
    } cases[] = {{"524288", 524288},
                 {"2M", 2 << 20},
                 {"2m", 2 << 20},
                 {"1280K", 1280 << 10},
                 {"2MB", 2 << 20},
                 {"2 MiB", 2 << 20},
                 {"256kb", 256 << 10},
                 {"4096B", 4096},
                 {"1", 1},
                 {"1G", LARGEST_L2_BYTES},
                 {"99999999999999999999G", LARGEST_L2_BYTES}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cpu_target target;
        setenv("TOSART_L2_BYTES", cases[i].text, 1);
        assert_int_equal(cpu_target_find(&target, NULL), TOSART_OK);
        assert_int_equal(target.l2_bytes, cases[i].bytes);
    }
}

static void a_wrong_cache_size_is_refused_by_its_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"0", "more than 0"},      {"-4096", "more than 0"},
                                           {"large", "whole number"}, {"1.5M", "whole number"},
                                           {"2X", "whole number"},    {"M", "whole number"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cpu_target target;
        tosart_error error;
        setenv("TOSART_L2_BYTES", cases[i][0], 1);
        assert_int_equal(cpu_target_find(&target, &error), TOSART_INVALID_ARGUMENT);
        assert_non_null(strstr(error.message, "TOSART_L2_BYTES="));
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

static void a_level_uses_only_its_own_features(void **state) {
    (void)state;
    setenv("TOSART_L2_BYTES", "", 1);
    for (isa_level level = 0; level < ISA_COUNT; level++) {
        cpu_target target;
        setenv("TOSART_ISA", isa_name(level), 1);
        assert_int_equal(cpu_target_find(&target, NULL), isa_available(level) ? TOSART_OK : TOSART_UNSUPPORTED);
        if (isa_available(level)) {
            assert_int_equal(target.features & ~isa_allows(level), 0);
            assert_string_equal(cpu_target_name(&target), isa_name(level));
        }
    }
}

static void the_parts_of_a_table_fit_together(void **state) {
    (void)state;
    for (isa_level level = 0; level < ISA_COUNT; level++) {
        if (!isa_available(level))
            continue;
        kernel_table table;
        kernel_table_fill(&table, isa_allows(level) & os_this_processor()->features, false);
        assert_int_equal(table.winograd_floats.terms->lanes, table.lanes);
        assert_int_equal(table.winograd_integers.terms->lanes, table.lanes);
        assert_int_equal(table.depthwise_integers->lanes, table.lanes);
        for (int i = 0; i < table.gemm_count; i++)
            assert_in_range(table.gemms[i]->nr, table.gemms[i]->lanes, MAX_PANEL_COLUMNS);
    }
}

static void device_names_mean_one_thing(void **state) {
    (void)state;
    const char *kind;
    size_t index;
    assert_int_equal(tosart_device_parse("opencl:12", &kind, &index, NULL), TOSART_OK);
    assert_string_equal(kind, "opencl");
    assert_int_equal(index, 12);
    assert_int_equal(tosart_device_parse(NULL, &kind, &index, NULL), TOSART_OK);
    assert_string_equal(kind, "cpu");
    assert_int_equal(index, 0);
    static const char *const wrong[] = {"", "cpu:0", "cpus", "opencl:", "opencl:-1", "opencl:1x", "opencl1"};
    for (int i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(tosart_device_parse(wrong[i], &kind, &index, NULL), TOSART_INVALID_ARGUMENT);
}

int main(void) {
    unsetenv("TOSART_ISA");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cache_size_may_have_a_unit),
        cmocka_unit_test(a_wrong_cache_size_is_refused_by_its_cause),
        cmocka_unit_test(a_level_uses_only_its_own_features),
        cmocka_unit_test(the_parts_of_a_table_fit_together),
        cmocka_unit_test(device_names_mean_one_thing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
