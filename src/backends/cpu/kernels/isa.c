#include "backends/cpu/kernels/isa.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

const char *isa_name(isa_level level) {
    static const char *const names[ISA_COUNT] = {"generic", "avx2", "avxvnni", "avx512bw",
                                                 "avx512",  "neon", "neondot", "neoni8mm"};
    return names[level];
}

#if defined(__x86_64__)
static bool has_avx_vnni(void) {
    unsigned eax = 0, ebx, ecx, edx;
    return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax >> 4 & 1);
}

bool isa_available(isa_level level) {
    /* Every processor with AVX2 and FMA has F16C. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    switch (level) {
    case ISA_AVX2:
        return avx2;
    case ISA_AVX_VNNI:
        return avx2 && has_avx_vnni();
    case ISA_AVX512_BW:
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    case ISA_AVX512:
        return isa_available(ISA_AVX512_BW) && __builtin_cpu_supports("avx512vnni");
    default:
        return level == ISA_GENERIC;
    }
}
#else
bool isa_available(isa_level level) {
    bool dot = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
    switch (level) {
    case ISA_NEON_DOT:
        return dot;
    case ISA_NEON_I8MM:
        return dot && (getauxval(AT_HWCAP2) & HWCAP2_I8MM);
    default:
        return level == ISA_GENERIC || level == ISA_NEON;
    }
}
#endif

tosart_status isa_choose(isa_level *level, tosart_error *error) {
    const char *wanted = getenv("TOSART_ISA");
    bool any = !wanted || !*wanted;
    for (int candidate = ISA_COUNT - 1; candidate >= 0; candidate--) {
        *level = (isa_level)candidate;
        if (any ? !isa_available(*level) : strcmp(wanted, isa_name(*level)) != 0)
            continue;
        if (any || isa_available(*level))
            return TOSART_OK;
        return fail(error, TOSART_UNSUPPORTED, "TOSART_ISA=%s: this processor lacks those instructions", wanted);
    }
    return fail(error, TOSART_INVALID_ARGUMENT,
                "TOSART_ISA=%s: expected generic, avx2, avxvnni, avx512bw, avx512, neon, neondot or neoni8mm", wanted);
}
