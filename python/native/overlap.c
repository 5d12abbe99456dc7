#include "overlap.h"

typedef struct span {
    uintptr_t start, end;
    bool is_output;
} span;

static int by_start(const void *a, const void *b) {
    uintptr_t first = ((const span *)a)->start, second = ((const span *)b)->start;
    return (first > second) - (first < second);
}

bool outputs_are_apart(void *const *buffers, const size_t *bytes, size_t input_count, size_t count) {
    span *spans = PyMem_Malloc(count * sizeof *spans);
    if (!spans)
        return false;
    for (size_t i = 0; i < count; i++)
        spans[i] = (span){(uintptr_t)buffers[i], (uintptr_t)buffers[i] + bytes[i], i >= input_count};
    qsort(spans, count, sizeof *spans, by_start);

    bool are_apart = true;
    uintptr_t end_of_any = 0, end_of_outputs = 0;
    for (size_t i = 0; are_apart && i < count; i++) {
        are_apart = spans[i].start >= (spans[i].is_output ? end_of_any : end_of_outputs);
        if (spans[i].end > end_of_any)
            end_of_any = spans[i].end;
        if (spans[i].is_output)
            end_of_outputs = spans[i].end;
    }
    PyMem_Free(spans);
    return are_apart;
}
