/* Arrays in .npy, .npz and raw files, and tensors to and from them. These functions exit on failure. */
#ifndef CLI_ARRAY_FILE_H
#define CLI_ARRAY_FILE_H

#include "arrays/npy.h"
#include "common/file.h"
#include "common/names.h"

typedef struct array_member {
    char *name;   /* in a .npz file, without ".npy"; otherwise NULL */
    char *origin; /* what messages call it */
    uint64_t directory_offset;
    bool is_open;
    npy_array array;
    uint8_t *inflated;
} array_member;

typedef struct array_file {
    char *path;
    file_bytes bytes;
    bool is_raw;   /* a .bin file: its one array is its bytes */
    void *archive; /* of a .npz file */
    array_member *members;
    size_t count;
    name_index names;
} array_file;

array_file *array_file_open(const char *path);
/* A member is first read here, so one that nothing asks for may hold anything. */
const npy_array *array_file_member(array_file *file, size_t index);
/* The member with this name, or else the only one. */
const npy_array *array_file_pick(array_file *file, const char *name);
/* NULL is ignored. */
void array_file_close(array_file *file);

/* A block-scaled tensor is two files: X.npy has the values and X_scale.npy the scales. The caller frees the path. */
char *scale_path(const char *path);

/* Fills `data` for a tensor of static shape from an array with as many elements, and from the scales beside `path`
 * if the tensor is block-scaled. */
void read_tensor(const npy_array *array, const char *path, const tosart_tensor_info *tensor,
                 const tosart_encoding *encoding, void *data);
/* Writes through output_open: call output_commit after the last one. */
void write_tensor(const char *path, const tosart_tensor_info *tensor, const void *data);
/* Only the file of scales beside `path`, if the tensor is block-scaled. */
void write_scales(const char *path, const tosart_tensor_info *tensor, const void *data);

#endif
