#include "model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* One of the file's operators may become hundreds. */
    exercise_model(data, size, 2000);
    return 0;
}
