/* Reads a FlexBuffer whose root is a map. What is damaged reads as absent. */
#pragma once

#include "base/file.h"

/* Gives the key's value, and true, if it is a number or a bool. */
bool flex_find_number(byte_span buffer, const char *key, double *number);
