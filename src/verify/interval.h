/* Interval arithmetic on integers wide enough for any sum or product of two int64 values. */
#pragma once

#include <stdbool.h>

typedef __int128 wide;

typedef struct interval {
    wide min, max;
} interval;

static inline wide least(wide a, wide b) {
    return a < b ? a : b;
}

static inline wide most(wide a, wide b) {
    return a > b ? a : b;
}

static inline interval exactly(wide value) {
    return (interval){value, value};
}

static inline interval signed_bits(int bits) {
    return (interval){-((wide)1 << (bits - 1)), ((wide)1 << (bits - 1)) - 1};
}

static inline interval hull(interval a, interval b) {
    return (interval){least(a.min, b.min), most(a.max, b.max)};
}

static inline bool is_within(interval a, interval bounds) {
    return a.min >= bounds.min && a.max <= bounds.max;
}

static inline interval clamped(interval a, interval bounds) {
    return (interval){least(most(a.min, bounds.min), bounds.max), least(most(a.max, bounds.min), bounds.max)};
}

static inline interval sum(interval a, interval b) {
    return (interval){a.min + b.min, a.max + b.max};
}

static inline interval negated(interval a) {
    return (interval){-a.max, -a.min};
}

static inline interval difference(interval a, interval b) {
    return sum(a, negated(b));
}

static inline interval product(interval a, interval b) {
    return hull(hull(exactly(a.min * b.min), exactly(a.min * b.max)),
                hull(exactly(a.max * b.min), exactly(a.max * b.max)));
}

static inline interval magnitude(interval a) {
    return (interval){most(most(a.min, -a.max), 0), most(-a.min, a.max)};
}

static inline interval shifted_right(interval a, int shift, bool round) {
    wide half = round && shift ? (wide)1 << (shift - 1) : 0;
    return (interval){(a.min + half) >> shift, (a.max + half) >> shift};
}
