#include "backends/cpu/target.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "os/process.h"

/* NULL where it is empty, too. */
static const char *setting(const char *name) {
    const char *text = os_setting(name);
    return text && *text ? text : NULL;
}

/* The bytes in a unit such as K, MB or MiB, in either case. 0 if it is none. */
static int64_t unit_bytes(const char *unit) {
    static const char prefixes[] = "kmg";
    int64_t bytes = 1;
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    if (prefix) {
        bytes <<= 10 * (prefix - prefixes + 1);
        unit += tolower((unsigned char)unit[1]) == 'i' ? 2 : 1;
    }
    if (tolower((unsigned char)*unit) == 'b')
        unit++;
    return *unit ? 0 : bytes;
}

static tosart_status parse_size(const char *text, int64_t *bytes, tosart_error *error) {
    char *end;
    int64_t count = strtoll(text, &end, 10);
    int64_t unit = unit_bytes(end + strspn(end, " "));
    if (end == text || !unit)
        return fail(error, TOSART_INVALID_ARGUMENT,
                    "expected a whole number of bytes, kilobytes or megabytes, such as 524288, 1280K or 2M");
    if (count <= 0)
        return fail(error, TOSART_INVALID_ARGUMENT, "a cache's size is more than 0: unset it to use the processor's");
    *bytes = saturating_mul(count, unit);
    return TOSART_OK;
}

static tosart_status find_caches(cpu_target *target, tosart_error *error) {
    const os_processor *processor = os_this_processor();
    int64_t l2_bytes = processor->l2_bytes ? processor->l2_bytes : TYPICAL_L2_BYTES;
    const char *given = setting("TOSART_L2_BYTES");
    if (given)
        TRY(within(error, parse_size(given, &l2_bytes, error), "TOSART_L2_BYTES=%s", given));
    target->l2_bytes = min64(l2_bytes, LARGEST_L2_BYTES);
    target->l1_bytes = processor->l1_bytes ? min64(processor->l1_bytes, TUNED_L1_BYTES) : TUNED_L1_BYTES;
    return TOSART_OK;
}

tosart_status cpu_target_find(cpu_target *target, tosart_error *error) {
    uint32_t features = os_this_processor()->features;
    isa_level level = isa_best_with(features);
    const char *named = setting("TOSART_ISA");
    if (named)
        TRY(within(error, isa_find(named, &level, error), "TOSART_ISA=%s", named));
    /* Whoever names a level gets its kernels, even where others are faster. */
    target->features = kernel_table_fill(&target->kernels, features & isa_allows(level), !named);
    return find_caches(target, error);
}
