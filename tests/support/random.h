/* Seeded random numbers that are the same on every machine. */
#pragma once

#include <stdint.h>

typedef struct random_source {
    uint64_t state;
} random_source;

uint64_t random_bits(random_source *source);
/* Both ends are included. */
int64_t random_between(random_source *source, int64_t low, int64_t high);
double random_real(random_source *source, double low, double high);
