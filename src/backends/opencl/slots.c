#include <stdlib.h>

#include "backends/opencl/program.h"

static int by_birth(const void *left, const void *right) {
    const plan_buffer *a = *(const plan_buffer *const *)left, *b = *(const plan_buffer *const *)right;
    if (a->first_step != b->first_step)
        return a->first_step < b->first_step ? -1 : 1;
    return (a > b) - (a < b);
}

/* The smallest that is large enough, or else the largest. */
static bool fits_better(size_t slot, size_t other, size_t wanted) {
    return other < wanted ? slot > other : slot >= wanted && slot < other;
}

slot_map slots_assign(const plan *planned, arena *memory, arena *scratch) {
    slot_map slots = {.of_buffer = NEW_ARRAY(memory, int, planned->buffers.count)};
    const plan_buffer **order = NEW_ARRAY(scratch, const plan_buffer *, planned->buffers.count);
    int *busy_until = NEW_ARRAY(scratch, int, planned->buffers.count);
    size_t count = 0;
    for (int b = 0; b < planned->buffers.count; b++) {
        const plan_buffer *buffer = &planned->buffers.at[b];
        slots.of_buffer[b] = -1;
        if (buffer->kind == BUFFER_ARENA && buffer->first_step <= buffer->last_step)
            order[count++] = buffer;
    }
    qsort(order, count, sizeof(const plan_buffer *), by_birth);
    for (size_t i = 0; i < count; i++) {
        const plan_buffer *buffer = order[i];
        int best = -1;
        for (int s = 0; s < slots.bytes.count; s++)
            if (busy_until[s] < buffer->first_step &&
                (best < 0 || fits_better(slots.bytes.at[s], slots.bytes.at[best], buffer->bytes)))
                best = s;
        if (best < 0) {
            best = slots.bytes.count;
            PUSH(memory, slots.bytes, 0);
        }
        if (slots.bytes.at[best] < buffer->bytes)
            slots.bytes.at[best] = buffer->bytes;
        busy_until[best] = buffer->last_step;
        slots.of_buffer[buffer - planned->buffers.at] = best;
    }
    return slots;
}
