/* What the processor is and has, as it or the system reports. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A feature is reported only if the system lets programs use it. */
enum {
    FEATURE_AVX2 = 1 << 0, /* with FMA and F16C */
    FEATURE_AVX_VNNI = 1 << 1,
    FEATURE_AVX512 = 1 << 2, /* F, BW, DQ and VL */
    FEATURE_AVX512_VNNI = 1 << 3,
    FEATURE_AVX512_VBMI = 1 << 4,
    FEATURE_AVX512_BF16 = 1 << 5,
    FEATURE_AMX = 1 << 6, /* TILE, INT8 and BF16, once os_request_amx has succeeded */
    FEATURE_NEON = 1 << 16,
    FEATURE_NEON_DOT = 1 << 17,
    FEATURE_NEON_I8MM = 1 << 18,
};

typedef enum os_vendor { VENDOR_OTHER, VENDOR_INTEL, VENDOR_AMD } os_vendor;

typedef struct os_processor {
    uint32_t features;
    os_vendor vendor;
    int64_t l1_bytes, l2_bytes; /* of one core's data caches; 0 where unknown */
} os_processor;

/* Found once for the process. */
const os_processor *os_this_processor(void);

/* On x86: asks the system to let this process and its forks use AMX. Linux refuses while a thread has a signal stack
 * too small for the tiles, and afterwards refuses such stacks. */
bool os_request_amx(void);

/* How many threads can run at once: the calling thread's CPUs, or its control groups' quota if that is less. */
int os_available_cpus(void);

/* The least CPU quota, rounded up, of the control groups that `memberships` lists as /proc/self/cgroup does and of
 * their parents, all mounted under `root`. 0 if there is none. */
int os_cpu_quota(const char *memberships, const char *root);
