/* Element types, and typed access to elements in memory at any alignment. */
#pragma once

#include <tosart/types.h>

bool type_is_float(tosart_type type);
/* The width that the specification gives the type, which may be less than its size in memory. */
int type_bits(tosart_type type);
/* The range of an integer type, or of bool. */
int64_t type_min(tosart_type type);
int64_t type_max(tosart_type type);
/* Of a float type other than fp64, or MXINT8: the bits after the point, and the least normal value. */
int type_fraction_bits(tosart_type type);
double type_normal_min(tosart_type type);

/* For integer types, bool and shapes. Storing wraps to the type's width. */
int64_t load_int(tosart_type type, const void *elements, int64_t index);
void store_int(tosart_type type, void *elements, int64_t index, int64_t value);

/* For float types and MXINT8. Storing rounds to nearest, ties to even, and overflows as the specification says. */
double load_float(tosart_type type, const void *elements, int64_t index);
void store_float(tosart_type type, void *elements, int64_t index, double value);
