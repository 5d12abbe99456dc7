#include "backends/cpu/kernels/isa.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "os/processor.h"

enum { AVX512_WITH_VNNI = FEATURE_AVX2 | FEATURE_AVX512 | FEATURE_AVX512_VNNI };

static const struct {
    const char *name;
    uint32_t needs, optional;
} levels[] = {
    {"generic", 0, 0},
    {"avx2", FEATURE_AVX2, 0},
    {"avxvnni", FEATURE_AVX2 | FEATURE_AVX_VNNI, 0},
    {"avx512bw", FEATURE_AVX2 | FEATURE_AVX512, 0},
    {"avx512", AVX512_WITH_VNNI, FEATURE_AVX512_VBMI},
    {"avx512bf16", AVX512_WITH_VNNI | FEATURE_AVX512_BF16, FEATURE_AVX512_VBMI},
    {"amx", AVX512_WITH_VNNI | FEATURE_AVX512_BF16 | FEATURE_AMX, FEATURE_AVX512_VBMI},
    {"neon", FEATURE_NEON, 0},
    {"neondot", FEATURE_NEON | FEATURE_NEON_DOT, 0},
    {"neoni8mm", FEATURE_NEON | FEATURE_NEON_DOT | FEATURE_NEON_I8MM, 0},
};
_Static_assert(COUNT_OF(levels) == ISA_COUNT, "ISA_COUNT counts the levels");

const char *isa_name(isa_level level) {
    return levels[level].name;
}

uint32_t isa_allows(isa_level level) {
    return levels[level].needs | levels[level].optional;
}

bool isa_available(isa_level level) {
    return !(levels[level].needs & ~os_this_processor()->features);
}

isa_level isa_best_with(uint32_t features) {
    isa_level level = ISA_COUNT - 1;
    while (levels[level].needs & ~features)
        level--;
    return level;
}

tosart_status isa_find(const char *name, isa_level *level, tosart_error *error) {
    for (*level = 0; *level < ISA_COUNT; ++*level) {
        if (strcmp(name, isa_name(*level)) != 0)
            continue;
        if (!isa_available(*level))
            return fail(error, TOSART_UNSUPPORTED, "this processor lacks those instructions");
        return TOSART_OK;
    }
    char others[16 * ISA_COUNT] = "";
    for (int i = 0, used = 0; i < ISA_COUNT - 1; i++)
        used += snprintf(others + used, sizeof others - (size_t)used, "%s%s", i ? ", " : "", isa_name(i));
    return fail(error, TOSART_INVALID_ARGUMENT, "expected %s or %s", others, isa_name(ISA_COUNT - 1));
}
