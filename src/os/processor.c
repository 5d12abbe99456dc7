#include "os/processor.h"

#include "os/thread.h"

static os_processor processor;

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct registers {
    unsigned eax, ebx, ecx, edx;
} registers;

/* Zeros for a leaf that the processor lacks. */
static registers ask(unsigned leaf, unsigned subleaf) {
    registers answer = {0};
    __get_cpuid_count(leaf, subleaf, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
    return answer;
}

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* `saved` is XCR0. */
static bool has_amx(unsigned saved) {
    enum { TILE_STATE = 3 << 17, BF16_BIT = 1 << 22, TILE_BIT = 1 << 24, INT8_BIT = 1 << 25 };
    if (!has_all(saved, TILE_STATE) || !has_all(ask(7, 0).edx, BF16_BIT | TILE_BIT | INT8_BIT))
        return false;
    registers palette = ask(0x1d, 1);
    unsigned row_bytes = palette.ebx & 0xffff, tiles = palette.ebx >> 16, rows = palette.ecx & 0xffff;
    return row_bytes >= 64 && tiles >= 8 && rows >= 16;
}

bool os_request_amx(void) {
    /* Linux's numbers. Its own headers are no part of a C library. */
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, (long)REQUEST_PERMISSION, (long)TILE_DATA) == 0;
}

static uint32_t find_features(void) {
    /* Bits of XCR0: the registers that the system saves for a thread. */
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };
    enum { AVX_VNNI_BIT = 1 << 4, BF16_BIT = 1 << 5 };
    if (!has_all(ask(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
        return 0;
    unsigned saved;
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    registers extended = ask(7, 0), later = ask(7, 1);
    if (!has_all(saved, YMM_STATE) || !(extended.ebx & bit_AVX2))
        return 0;
    uint32_t features = FEATURE_AVX2;
    if (later.eax & AVX_VNNI_BIT)
        features |= FEATURE_AVX_VNNI;
    if (!has_all(saved, ZMM_STATE) || !has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        return features;
    features |= FEATURE_AVX512;
    if (extended.ecx & bit_AVX512VNNI)
        features |= FEATURE_AVX512_VNNI;
    if (extended.ecx & bit_AVX512VBMI)
        features |= FEATURE_AVX512_VBMI;
    if (later.eax & BF16_BIT)
        features |= FEATURE_AVX512_BF16;
    if (has_amx(saved))
        features |= FEATURE_AMX;
    return features;
}

/* Intel's leaf 4 lists the caches. Its leaf 0x80000006 can be wrong about the second level. */
static void list_caches(void) {
    enum { NO_MORE = 0, INSTRUCTIONS = 2, MOST_CACHES = 8 };
    for (unsigned index = 0; index < MOST_CACHES; index++) {
        registers cache = ask(4, index);
        unsigned type = cache.eax & 31, level = cache.eax >> 5 & 7;
        if (type == NO_MORE)
            return;
        int64_t ways = (cache.ebx >> 22) + 1, partitions = (cache.ebx >> 12 & 1023) + 1;
        int64_t line = (cache.ebx & 4095) + 1, sets = (int64_t)cache.ecx + 1;
        if (type != INSTRUCTIONS && level == 1)
            processor.l1_bytes = ways * partitions * line * sets;
        if (type != INSTRUCTIONS && level == 2)
            processor.l2_bytes = ways * partitions * line * sets;
    }
}

static void identify(void) {
    unsigned name = ask(0, 0).ebx;
    if (name == signature_INTEL_ebx)
        processor.vendor = VENDOR_INTEL;
    if (name == signature_AMD_ebx)
        processor.vendor = VENDOR_AMD;
    processor.features = find_features();
    processor.l1_bytes = (int64_t)(ask(0x80000005, 0).ecx >> 24) << 10;
    processor.l2_bytes = (int64_t)(ask(0x80000006, 0).ecx >> 16) << 10;
    list_caches();
}
#else
#include <stdio.h>
#include <sys/auxv.h>

static int64_t cache_bytes(const char *path) {
    long long kilobytes = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool is_read = fscanf(file, "%lldK", &kilobytes) == 1;
    fclose(file);
    return is_read ? kilobytes << 10 : 0;
}

static void identify(void) {
    /* Linux's numbers. Its own headers are no part of a C library. */
    enum { DOT_BIT = 1 << 20, I8MM_BIT = 1 << 13 };
    processor.features = FEATURE_NEON;
    if (getauxval(AT_HWCAP) & DOT_BIT)
        processor.features |= FEATURE_NEON_DOT;
    if (getauxval(AT_HWCAP2) & I8MM_BIT)
        processor.features |= FEATURE_NEON_I8MM;
    /* Linux lists the first level's data and instruction caches, and then the second level. */
    processor.l1_bytes = cache_bytes("/sys/devices/system/cpu/cpu0/cache/index0/size");
    processor.l2_bytes = cache_bytes("/sys/devices/system/cpu/cpu0/cache/index2/size");
}
#endif

const os_processor *os_this_processor(void) {
    static os_once once = OS_ONCE_INITIALIZER;
    os_call_once(&once, identify);
    return &processor;
}
