#pragma once

#include "binding.h"

/* Whether no output shares a byte with another buffer. The inputs come first. Gives false if it cannot tell. */
bool outputs_are_apart(void *const *buffers, const size_t *bytes, size_t input_count, size_t count);
