/* Whole tensors to and from files. */
#include "arrays/array_file.h"
#include "common/output.h"
#include "common/report.h"

#include <stdlib.h>
#include <string.h>

char *scale_path(const char *path) {
    size_t length = strlen(path) - (has_extension(path, ".npy") ? strlen(".npy") : 0);
    return format_text("%.*s_scale.npy", (int)length, path);
}

/* Describes the scales of a block-scaled tensor, whose shape goes to `dims`. */
static tosart_tensor_info scale_tensor(const tosart_tensor_info *tensor, int64_t dims[TOSART_MAX_RANK]) {
    tosart_tensor_info scales = {.name = tensor->name, .type = tensor->scale_type, .rank = tensor->rank, .dims = dims};
    for (int axis = 0; axis < tensor->rank; axis++)
        dims[axis] = tensor->dims[axis] / (axis == tensor->rank - 1 ? tensor->block_size : 1);
    scales.bytes = element_count(scales.rank, dims) * tosart_type_size(scales.type);
    return scales;
}

static size_t value_bytes(const tosart_tensor_info *tensor) {
    return element_count(tensor->rank, tensor->dims) * tosart_type_size(tensor->type);
}

static void read_plain(const npy_array *array, const tosart_tensor_info *tensor, const tosart_encoding *encoding,
                       void *data) {
    tosart_error error;
    if (array->stored.count != element_count(tensor->rank, tensor->dims))
        die("%s: '%s' expects shape %s, but the array has shape %s", array->origin, tensor->name,
            shape_text(tensor->rank, tensor->dims).text, shape_text(array->rank, array->dims).text);
    or_exit(npy_read(array, encoding, 0, array->stored.count, data, &error), &error);
}

static void write_plain(const char *path, const tosart_tensor_info *tensor, const void *data) {
    FILE *stream = output_open(path);
    npy_write_header(stream, tensor->type, tensor->rank, tensor->dims);
    fwrite(data, 1, value_bytes(tensor), stream);
    output_close(stream);
}

void read_tensor(const npy_array *array, const char *path, const tosart_tensor_info *tensor,
                 const tosart_encoding *encoding, void *data) {
    read_plain(array, tensor, encoding, data);
    if (!tensor->block_size)
        return;
    int64_t dims[TOSART_MAX_RANK];
    tosart_tensor_info scales = scale_tensor(tensor, dims);
    char *beside = scale_path(path);
    array_file *file = array_file_open(beside);
    tosart_encoding plain = {.name = scales.name, .type = scales.type};
    read_plain(array_file_pick(file, tensor->name), &scales, &plain, (uint8_t *)data + value_bytes(tensor));
    array_file_close(file);
    free(beside);
}

void write_tensor(const char *path, const tosart_tensor_info *tensor, const void *data) {
    write_plain(path, tensor, data);
    write_scales(path, tensor, data);
}

void write_scales(const char *path, const tosart_tensor_info *tensor, const void *data) {
    if (!tensor->block_size)
        return;
    int64_t dims[TOSART_MAX_RANK];
    tosart_tensor_info scales = scale_tensor(tensor, dims);
    char *beside = scale_path(path);
    write_plain(beside, &scales, (const uint8_t *)data + value_bytes(tensor));
    free(beside);
}
