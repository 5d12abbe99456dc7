/* A container is usually given a share of time rather than a set of CPUs. More threads than that share are throttled
 * in turn, and every job then waits for the one that is asleep. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/processor.h"
#include "os/thread.h"

/* Reads up to two numbers. Those that the file lacks are left as they were. */
static void read_numbers(const char *root, const char *group, const char *name, long long *first, long long *second) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    long long numbers[2];
    int count = fscanf(file, "%lld %lld", &numbers[0], &numbers[1]);
    fclose(file);
    if (count >= 1)
        *first = numbers[0];
    if (count >= 2 && second)
        *second = numbers[1];
}

/* Version 2 of control groups has one file, and version 1 two, in a tree for the controller. */
static long long quota_of(const char *root, const char *group, bool is_version_2) {
    long long time = 0, period = 0;
    if (is_version_2) {
        read_numbers(root, group, "cpu.max", &time, &period);
    } else {
        char tree[PATH_MAX];
        snprintf(tree, sizeof tree, "%s/cpu", root);
        read_numbers(tree, group, "cpu.cfs_quota_us", &time, NULL);
        read_numbers(tree, group, "cpu.cfs_period_us", &period, NULL);
    }
    return time > 0 && period > 0 ? (time - 1) / period + 1 : INT_MAX;
}

static bool lists_cpu(char *controllers) {
    for (char *name; (name = strsep(&controllers, ","));)
        if (!strcmp(name, "cpu"))
            return true;
    return false;
}

int os_cpu_quota(const char *memberships, const char *root) {
    FILE *file = fopen(memberships, "re");
    if (!file)
        return 0;
    long long least = INT_MAX;
    /* Each line is "number:controllers:/group". */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        bool is_version_2 = group && !*controllers;
        if (!group || !(is_version_2 || lists_cpu(controllers)))
            continue;
        /* Parents limit their children, and a container may see only its own group, as the root. */
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            long long quota = quota_of(root, group, is_version_2);
            least = quota < least ? quota : least;
        }
    }
    fclose(file);
    return least == INT_MAX ? 0 : (int)least;
}

static int own_quota;

static void find_own_quota(void) {
    own_quota = os_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
}

int os_available_cpus(void) {
    static os_once once = OS_ONCE_INITIALIZER;
    os_call_once(&once, find_own_quota);
    cpu_set_t set;
    long count = sched_getaffinity(0, sizeof set, &set) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&set);
    if (own_quota && own_quota < count)
        count = own_quota;
    return count > 1 ? (int)count : 1;
}
