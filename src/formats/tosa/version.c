/* Works out which release wrote a file, and whether we can read it. */
#include "formats/tosa/version.h"

#include <stdlib.h>
#include <string.h>

#include "formats/tosa/read/source.h"

static const char update_advice[] = "a newer tosart may read it";

/* Development builds between two releases, such as 0.41, have the earlier one's layout more often than not. */
static int release_of(long major, long minor) {
    if (major == 0 && minor >= TOSA_0_30 && minor < TOSA_1_0)
        return (int)minor / 10 * 10;
    return major == 1 && (minor == 0 || minor == 1) ? TOSA_1_0 + 10 * (int)minor : 0;
}

tosa_version tosa_parse_version(const char *text) {
    char *end;
    long major = strtol(text, &end, 10);
    if (end == text || *end != '.' || end[1] < '0' || end[1] > '9')
        return (tosa_version){0};
    tosa_version version = {.release = release_of(major, strtol(end + 1, &end, 10))};
    version.is_draft = !*end && version.release == TOSA_1_1;
    if (*end == '.')
        version.patch = (int)strtol(end + 1, &end, 10);
    version.is_draft |= !strcmp(end, "-draft");
    return !*end || *end == '-' ? version : (tosa_version){0};
}

static tosart_status check_compatibility(const tosa_source *source) {
    fb_table compatibility = fb_child(source->root, ROOT_COMPATIBILITY);
    fb_table reader = fb_child(compatibility, COMPATIBILITY_READER);
    int year = fb_int32(reader, VERSION_MAJOR, -1), month = fb_int32(reader, VERSION_MINOR, -1);
    /* Bit 0 is unused. */
    uint64_t unknown = fb_scalar(compatibility, COMPATIBILITY_FEATURES, 8, 0) &
                       ~(uint64_t)(1 | FEATURE_BLOCK_SCALED | FEATURE_UNSIGNED_CAST);
    if (unknown)
        return fail(source->error, TOSART_UNSUPPORTED,
                    "needs compatibility feature %d, which is newer than we know; %s", __builtin_ctzll(unknown),
                    update_advice);
    if (year * INT64_C(100) + month > KNOWN_TOOLS_RELEASE)
        return fail(source->error, TOSART_UNSUPPORTED,
                    "needs a reader of tosa-tools %d.%d, which is newer than the %d.%d that we know; %s", year, month,
                    KNOWN_TOOLS_RELEASE / 100, KNOWN_TOOLS_RELEASE % 100, update_advice);
    return TOSART_OK;
}

static tosart_status take_number(tosa_source *source, fb_table version, int chosen) {
    /* Schemas that give every field a default leave the major number out. They also default to a final release. */
    bool is_complete = fb_has(version, VERSION_MAJOR);
    int major = fb_int32(version, VERSION_MAJOR, 0), minor = fb_int32(version, VERSION_MINOR, 0);
    source->is_draft = fb_bool(version, VERSION_DRAFT, is_complete);
    source->release = release_of(major, minor);
    const char *text = source->graph->version =
        arena_printf(&source->graph->memory, "%d.%d.%d%s", major, minor, fb_int32(version, VERSION_PATCH, 0),
                     source->is_draft ? "-draft" : "");
    if (!source->release && major > 0)
        return fail(source->error, TOSART_UNSUPPORTED, "is TOSA %s, which is newer than 1.1; %s", text, update_advice);
    if (!source->release)
        return fail(source->error, TOSART_UNSUPPORTED, "is TOSA %s, %s", text,
                    minor >= TOSA_1_0 ? "a development version between 0.90 and 1.0 that has no fixed layout"
                                      : "which is older than 0.30");
    if (chosen && chosen != source->release)
        return fail(source->error, TOSART_INVALID_ARGUMENT, "says that it is TOSA %s: leave out --tosa-version", text);
    return source->release >= TOSA_1_0 ? check_compatibility(source) : TOSART_OK;
}

static tosart_status infer_number(tosa_source *source, int chosen) {
    fb_vector children = fb_vector_of(source->root, ROOT_REGIONS, 4);
    bool has_regions = !children.count || fb_table_at(children, 0).slots <= REGION_SLOTS;
    int first = TOSA_0_60, last = TOSA_0_60;
    bool agree = has_regions || tosa_guess_release(source, &first, &last);
    if (last < TOSA_0_30)
        return fail(source->error, TOSART_UNSUPPORTED, "is from a TOSA release older than 0.30");
    if (chosen && (chosen > TOSA_0_50) != has_regions)
        return fail(source->error, TOSART_INVALID_ARGUMENT,
                    "has the layout of TOSA %s, not of the version that --tosa-version names",
                    has_regions ? "0.60" : "0.30 to 0.50");
    if (chosen > TOSA_0_60)
        return fail(source->error, TOSART_INVALID_ARGUMENT,
                    "carries no version number, so it is TOSA 0.60, not the version that --tosa-version names");
    if (chosen)
        first = last = chosen;
    else if (!agree)
        return fail(source->error, TOSART_INVALID_ARGUMENT,
                    "carries no version number, and its TRANSPOSE_CONV2D crops in TOSA 0.30 where it pads in 0.40: "
                    "say which with --tosa-version 0.30 or --tosa-version 0.40");
    source->release = last;
    source->graph->version = first == last ? arena_printf(&source->graph->memory, "0.%d.0", last)
                                           : arena_printf(&source->graph->memory, "0.%d-0.%d", first, last);
    return TOSART_OK;
}

tosart_status tosa_identify(tosa_source *source, const char *chosen) {
    int release = chosen ? tosa_parse_version(chosen).release : 0;
    if (chosen && !release)
        return fail(source->error, TOSART_INVALID_ARGUMENT,
                    "'%s' is not a TOSA version: they are 0.30, 0.40 and so on to 0.90, then 1.0 and 1.1", chosen);
    fb_table version = fb_child(source->root, ROOT_VERSION);
    return fb_has(version, VERSION_MINOR) ? take_number(source, version, release) : infer_number(source, release);
}
