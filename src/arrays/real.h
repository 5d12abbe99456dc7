/* Between real values and the integers that stand for them. */
#pragma once

#include <tosart/arrays.h>

/* The array holds floats, and the tensor has a scale. */
tosart_status quantize_array(const tosart_encoding *encoding, const tosart_array *array, void *elements,
                             tosart_error *error);
