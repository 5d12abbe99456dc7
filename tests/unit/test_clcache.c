/* Properties of reading, writing and merging caches, and what damage does to a read. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "clcache/checksum.h"
#include "os/file.h"
#include "support/random_cache.h"

#include <cmocka.h>

static arena memory;

static void keep_bytes(void *user, const void *data, size_t size) {
    *(byte_span *)user = (byte_span){arena_copy(&memory, data, size), size};
}

static void release(void *cache) {
    tosart_clcache_release(cache);
}

static const tosart_clcache *kept(tosart_status status, const tosart_clcache **cache, const tosart_error *error) {
    if (status != TOSART_OK)
        fail_msg("%s", error->message);
    arena_on_release(&memory, release, (void *)*cache);
    return *cache;
}

static byte_span save(const tosart_clcache *cache) {
    byte_span bytes;
    assert_int_equal(tosart_clcache_save_memory(cache, keep_bytes, &bytes, NULL), TOSART_OK);
    return bytes;
}

static const tosart_clcache *load(byte_span bytes) {
    const tosart_clcache *cache;
    tosart_error error;
    return kept(tosart_clcache_load_memory(bytes.data, bytes.size, &cache, &error), &cache, &error);
}

static const tosart_clcache *merge(const tosart_clcache *a, const tosart_clcache *b) {
    const tosart_clcache *cache;
    tosart_error error;
    return kept(tosart_clcache_merge((const tosart_clcache *[]){a, b}, 2, &cache, &error), &cache, &error);
}

static void assert_same(const tosart_clcache *a, const tosart_clcache *b) {
    assert_string_equal(spell_cache(&memory, a), spell_cache(&memory, b));
}

static int clean_up(void **state) {
    (void)state;
    arena_release(&memory);
    return 0;
}

static void reading_what_was_written_gives_it_back(void **state) {
    for (uint64_t seed = 0; seed < 3000; seed++, clean_up(state)) {
        tosart_clcache cache = random_cache(&memory, &(random_source){seed});
        byte_span bytes = save(&cache), again = save(load(bytes));
        assert_same(load(bytes), &cache);
        assert_int_equal(again.size, bytes.size);
        assert_memory_equal(again.data, bytes.data, bytes.size);
    }
}

/* An older layout is told apart by its entries, so these are entries as MNN writes them. */
static void every_layout_is_recognised_with_or_without_binaries(void **state) {
    (void)state;
    static const char *const layouts[] = {"1.1.0", "1.1.4", "1.2.0", "1.2.6", "2.9.2",
                                          "2.9.4", "3.1.3", "3.2.0", "3.2.1", "3.5.0"};
    static const uint32_t sizes[] = {8, 56, 4, 4};
    static const char text_binary[] = ".version 7.0 ptx";
    tosart_clcache_program program = {{(const uint8_t *)text_binary, 16}, "conv_2d", "k", "-w", "00"};
    tosart_clcache_tuning tuning = {"conv", {sizes, 2}, {sizes + 2, 2}, 77, "conv_2d", "00"};
    tosart_clcache_gemm gemm = {{sizes, 3}, {sizes, 4}, "00"};
    tosart_clcache_pre_param pre_param = {"mode", 1};
    tosart_clcache_backend backend = {"Mali", "r32", NULL, {&program, 1}, {&tuning, 1}, {&gemm, 1}, {&pre_param, 1}};
    tosart_clcache cache = {.backends = {&backend, 1}, .tuned = {&(tosart_clcache_op){.name = "conv"}, 1}};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        const tosart_clcache *converted, *pruned;
        tosart_error error;
        tosart_clcache_convert_options options = {.layout = layouts[i]};
        kept(tosart_clcache_convert(&cache, &options, &converted, &error), &converted, &error);
        assert_string_equal(load(save(converted))->layout, layouts[i]);
        assert_same(load(save(converted)), converted);
        tosart_clcache_prune_options binaries = {.keep_tunings = true};
        kept(tosart_clcache_prune(converted, &binaries, &pruned, &error), &pruned, &error);
        assert_int_equal(pruned->backends.at[0].programs.count, 0);
        assert_int_equal(pruned->backends.at[0].tunings.count, 1);
        assert_same(load(save(pruned)), pruned);
    }
}

static void merging_again_changes_nothing(void **state) {
    for (uint64_t seed = 0; seed < 3000; seed++, clean_up(state)) {
        random_source source = {seed};
        tosart_clcache a = random_cache(&memory, &source), b = random_cache(&memory, &source);
        assert_same(merge(&a, &a), &a);
        assert_same(merge(&a, &(tosart_clcache){0}), &a);
        assert_same(merge(merge(&a, &b), &b), merge(&a, &b));
    }
}

static const tosart_clcache *one_entry(const char *driver, uint32_t time_cost, const char *binary) {
    static const uint32_t global[] = {64};
    tosart_clcache_program program = {{(const uint8_t *)binary, strlen(binary)}, OWN_PREFIX "p", NULL, "-w", "00"};
    program.kernel = program_checksum(&memory, &program);
    tosart_clcache_tuning tuning = {"conv", {global, 1}, {&time_cost, 1}, time_cost, "p", "00"};
    tosart_clcache_backend backend = {"Mali", driver, .programs = {&program, 1}, .tunings = {&tuning, 1}};
    return load(save(&(tosart_clcache){.backends = {&backend, 1}}));
}

static uint32_t winner(const tosart_clcache *cache, size_t backend) {
    assert_int_equal(cache->backends.at[backend].tunings.count, 1);
    return cache->backends.at[backend].tunings.at[0].local_size.at[0];
}

static void the_faster_tuning_wins_and_drivers_keep_their_programs(void **state) {
    (void)state;
    assert_int_equal(winner(merge(one_entry("r1", 9, "a"), one_entry("r1", 5, "b")), 0), 5);
    assert_int_equal(winner(merge(one_entry("r1", 5, "a"), one_entry("r1", 9, "b")), 0), 5);
    assert_int_equal(winner(merge(one_entry("r1", 9, "a"), one_entry("r1", 0, "b")), 0), 9);
    const tosart_clcache *fleet = merge(one_entry("r1", 9, "a"), one_entry("r2", 5, "b"));
    assert_int_equal(fleet->backends.count, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(winner(fleet, i), 5);
        assert_int_equal(fleet->backends.at[i].programs.count, 1);
        assert_int_equal(fleet->backends.at[i].programs.at[0].buffer.at[0], "ab"[i]);
    }
}

static void a_damaged_binary_is_reported_and_loses_a_merge(void **state) {
    (void)state;
    const tosart_clcache *sound = one_entry("r1", 1, "binary");
    assert_int_equal(tosart_clcache_check(sound, NULL, NULL, NULL), TOSART_OK);
    byte_span bytes = save(sound);
    *(uint8_t *)memmem(bytes.data, bytes.size, "binary", 6) ^= 1;
    const tosart_clcache *damaged = load(bytes);
    tosart_error error;
    assert_int_equal(tosart_clcache_check(damaged, NULL, NULL, &error), TOSART_INVALID_FILE);
    assert_string_equal(error.message, "backends[0]: programs[0] 'tosart/p': is damaged: it fails its checksum");
    assert_same(merge(sound, damaged), sound);
    assert_same(merge(damaged, sound), sound);
}

static void a_field_that_the_layout_lacks_is_refused(void **state) {
    (void)state;
    tosart_clcache cache = *one_entry("r1", 1, "binary");
    cache.layout = "3.2.1";
    tosart_error error;
    assert_int_equal(tosart_clcache_save_memory(&cache, keep_bytes, NULL, &error), TOSART_INVALID_ARGUMENT);
    assert_non_null(strstr(error.message, "no field BackendInfo.driverVersion"));
}

/* Returns whether it was refused. What is read is visited in full, and must write. */
static bool read_damaged(const uint8_t *data, size_t size) {
    const tosart_clcache *cache;
    tosart_error error = {0};
    if (tosart_clcache_load_memory(data, size, &cache, &error) != TOSART_OK) {
        assert_true(strstr(error.message, "not a sound CLCache file: ") || strstr(error.message, "is empty"));
        return true;
    }
    kept(TOSART_OK, &cache, &error);
    tosart_clcache_check(cache, NULL, NULL, NULL);
    assert_true(save(cache).size > 0);
    clean_up(NULL);
    return false;
}

static void damage(const char *path) {
    arena sample = {0};
    byte_span bytes;
    os_file_facts shared;
    if (os_facts_at("../shared/data", &shared)) {
        print_message("needs the outside test files in ../shared/data\n");
        skip();
    }
    assert_int_equal(file_read(&sample, path, &bytes, NULL), TOSART_OK);
    size_t refused = 0;
    for (size_t size = 0; size < bytes.size; size++)
        refused += read_damaged(bytes.data, size);
    assert_in_range(refused, bytes.size - 3, bytes.size); /* all but the padding at the end */
    random_source source = {1};
    refused = 0;
    for (int flip = 0; flip < 10000; flip++) {
        int64_t bit = random_between(&source, 0, (int64_t)bytes.size * 8 - 1);
        ((uint8_t *)bytes.data)[bit / 8] ^= 1 << bit % 8;
        refused += read_damaged(bytes.data, bytes.size);
        ((uint8_t *)bytes.data)[bit / 8] ^= 1 << bit % 8;
    }
    assert_in_range(refused, 100, 9900);
    arena_release(&sample);
}

static void truncations_and_bit_flips_give_an_error_or_a_cache(void **state) {
    (void)state;
    damage("../shared/data/clcache/tuned-ops.cache");
    damage("../shared/data/clcache/layouts/mnn-1.2.0-prefixed.cache");
    damage("../shared/data/clcache/layouts/mnn-2.9.5.cache");
    damage("../shared/data/clcache/layouts/mnn-3.1.3.cache");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(reading_what_was_written_gives_it_back, clean_up),
        cmocka_unit_test_teardown(every_layout_is_recognised_with_or_without_binaries, clean_up),
        cmocka_unit_test_teardown(merging_again_changes_nothing, clean_up),
        cmocka_unit_test_teardown(the_faster_tuning_wins_and_drivers_keep_their_programs, clean_up),
        cmocka_unit_test_teardown(a_damaged_binary_is_reported_and_loses_a_merge, clean_up),
        cmocka_unit_test_teardown(a_field_that_the_layout_lacks_is_refused, clean_up),
        cmocka_unit_test_teardown(truncations_and_bit_flips_give_an_error_or_a_cache, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
