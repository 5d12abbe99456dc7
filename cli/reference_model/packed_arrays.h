/* Arm's files hold the 4- and 6-bit floats and MXINT8 as uint8, packed along the last axis, lowest bits first. */
#ifndef CLI_REFERENCE_MODEL_PACKED_ARRAYS_H
#define CLI_REFERENCE_MODEL_PACKED_ARRAYS_H

#include "arrays/npy.h"

/* If the array is packed, makes it a view of one element a byte, which the caller frees; otherwise returns NULL. */
uint8_t *unpack_array(npy_array *array, tosart_type type);
/* Like write_tensor, but packs the types that Arm packs. */
void write_packed_tensor(const char *path, const tosart_tensor_info *tensor, const void *data);

#endif
