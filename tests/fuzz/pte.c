#include "model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise_model(data, size, 500);
    return 0;
}
