/* The checksum that tosart keeps in the `kernel` field of its programs, which MNN has not used since 2.5. */
#pragma once

#include <tosart/clcache.h>

#include "base/arena.h"

/* What the names of tosart's programs, tunings and operators start with. */
#define OWN_PREFIX "tosart/"

/* 64-bit FNV-1a, which no change of a single byte survives. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);
/* Takes in the terminator, so that neighbours stay apart. NULL counts as "". */
uint64_t hash_text(uint64_t hash, const char *text);

bool is_own_name(const char *name);
bool is_checksum(const char *text);
/* Covers the binary and what it is looked up by. */
const char *program_checksum(arena *memory, const tosart_clcache_program *program);
/* A program that is not tosart's and carries no checksum passes. */
bool program_is_intact(const tosart_clcache_program *program);
