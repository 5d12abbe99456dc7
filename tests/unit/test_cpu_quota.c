/* A container's CPU quota, from made-up trees of control groups. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "os/file.h"
#include "os/processor.h"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void write_file(const char *root, const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    assert_int_equal(os_make_folders(path), 0);
    *slash = '/';
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
}

static void the_least_quota_on_the_way_to_the_root_counts(void **state) {
    (void)state;
    static const struct {
        const char *memberships, *files[3][2];
        int cpus;
    } cases[] = {
        {"0::/\n", {{"cpu.max", "200000 100000\n"}}, 2},
        {"0::/\n", {{"cpu.max", "150000 100000\n"}}, 2},
        {"0::/\n", {{"cpu.max", "1000 100000\n"}}, 1},
        {"0::/\n", {{"cpu.max", "max 100000\n"}}, 0},
        {"0::/pod/box\n", {{"pod/box/cpu.max", "800000 100000\n"}, {"pod/cpu.max", "300000 100000\n"}}, 3},
        {"0::/pod/box\n", {{"pod/other/cpu.max", "100000 100000\n"}}, 0},
        {"5:cpuset:/a\n4:cpu,cpuacct:/docker/1\n0::/\n",
         {{"cpu/cpu.cfs_quota_us", "400000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
         4},
        {"4:cpuacct,cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}, 0},
        {"5:cpuset:/\nnonsense\n", {{"cpu/cpu.cfs_quota_us", "100000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char root[] = "/tmp/tosart-groups-XXXXXX", memberships[64];
        write_file(mkdtemp(root), "memberships", cases[i].memberships);
        for (int file = 0; cases[i].files[file][0]; file++)
            write_file(root, cases[i].files[file][0], cases[i].files[file][1]);
        snprintf(memberships, sizeof memberships, "%s/memberships", root);
        int cpus = os_cpu_quota(memberships, root);
        nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
        assert_int_equal(cpus, cases[i].cpus);
    }
}

int main(void) {
    static const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_quota_on_the_way_to_the_root_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
