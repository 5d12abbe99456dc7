#pragma once

#include "backends/cpu/runtime/builder.h"

/* Makes the check of a finish, if it has one, on one int48 sum. */
static inline void cpu_check_wide_sum(const cpu_thread *thread, const plan_finish *finish, int64_t channel,
                                      int64_t sum) {
    int64_t multiplier = finish->multiplier[channel], shift = (uint8_t)finish->shift[channel];
    __int128 scaled = ((__int128)sum * multiplier + (INT64_C(1) << (shift - 1))) >> shift;
    if (scaled != (int32_t)scaled)
        cpu_raise(thread->fault, (plan_fault){finish->check, {sum, multiplier, shift}});
}
