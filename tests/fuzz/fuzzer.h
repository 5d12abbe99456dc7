#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tosart/types.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *what, const tosart_error *error) {
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", what, error->message);
    abort();
}
