#include "support/random.h"

/* SplitMix64. */
uint64_t random_bits(random_source *source) {
    uint64_t bits = source->state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

int64_t random_between(random_source *source, int64_t low, int64_t high) {
    uint64_t span = (uint64_t)high - (uint64_t)low + 1, bits = random_bits(source);
    return (int64_t)((uint64_t)low + (span ? bits % span : bits));
}

double random_real(random_source *source, double low, double high) {
    return low + (high - low) * (double)(random_bits(source) >> 11) * 0x1p-53;
}
