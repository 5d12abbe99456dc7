/* Arrays in .npy and .npz files, and tensors to and from them. These functions exit on failure. */
#ifndef CLI_ARRAY_FILE_H
#define CLI_ARRAY_FILE_H

#include "arrays/npy.h"
#include "common/file.h"

typedef struct array_member {
    npy_array array;
    char *name;   /* in a .npz file, without ".npy"; otherwise NULL */
    char *origin; /* owns array.origin */
    uint8_t *inflated;
} array_member;

typedef struct array_file {
    file_bytes bytes;
    array_member *members; /* one for a .npy file */
    size_t count;
} array_file;

array_file array_file_open(const char *path);
/* The member with this name, or else the only one. */
const npy_array *array_file_pick(const array_file *file, const char *path, const char *name);
void array_file_close(array_file *file);

/* A block-scaled tensor is two files: X.npy has the values and X_scale.npy the scales. The caller frees the path. */
char *scale_path(const char *path);
/* Describes the scales of a block-scaled tensor, whose shape goes to `dims`. */
tosart_tensor_info scale_tensor(const tosart_tensor_info *tensor, int64_t dims[TOSART_MAX_RANK]);

/* Fills `data` for a tensor of static shape from an array with as many elements, and from the scales beside `path`
 * if the tensor is block-scaled. */
void read_tensor(const npy_array *array, const char *path, const tosart_tensor_info *tensor, void *data);
/* Writes through output_open: call output_commit after the last one. */
void write_tensor(const char *path, const tosart_tensor_info *tensor, const void *data);
/* Only the file of scales beside `path`, if the tensor is block-scaled. */
void write_scales(const char *path, const tosart_tensor_info *tensor, const void *data);

#endif
