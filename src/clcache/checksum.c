#include "clcache/checksum.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define CHECKSUM_PREFIX "fnv1a64:"

typedef struct checksum_text {
    char text[sizeof CHECKSUM_PREFIX + 16];
} checksum_text;

uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash_bytes(hash, "", 1);
}

bool is_own_name(const char *name) {
    return name && !strncmp(name, OWN_PREFIX, strlen(OWN_PREFIX));
}

bool is_checksum(const char *text) {
    return text && !strncmp(text, CHECKSUM_PREFIX, strlen(CHECKSUM_PREFIX));
}

static checksum_text checksum_of(const tosart_clcache_program *program) {
    uint64_t hash = hash_text(hash_text(HASH_START, program->program), program->build_info);
    checksum_text checksum;
    snprintf(checksum.text, sizeof checksum.text, CHECKSUM_PREFIX "%016" PRIx64,
             hash_bytes(hash, program->buffer.at, program->buffer.count));
    return checksum;
}

const char *program_checksum(arena *memory, const tosart_clcache_program *program) {
    return arena_printf(memory, "%s", checksum_of(program).text);
}

bool program_is_intact(const tosart_clcache_program *program) {
    if (!is_checksum(program->kernel))
        return !is_own_name(program->program);
    return !strcmp(program->kernel, checksum_of(program).text);
}
