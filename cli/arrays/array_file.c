#include "arrays/array_file.h"

#include "common/output.h"
#include "common/report.h"

#include <minizip/unzip.h>
#include <stdlib.h>
#include <string.h>

/* The most that deflate can achieve: a member that claims more is damaged. */
#define MAX_COMPRESSION 1032
#define MAX_READ ((size_t)1 << 24)

static int length_without_suffix(const char *name) {
    size_t length = strlen(name);
    return (int)(length >= 4 && strcmp(name + length - 4, ".npy") == 0 ? length - 4 : length);
}

static void parse_member(array_member *member, const uint8_t *bytes, size_t size) {
    tosart_error error;
    or_exit(npy_parse(bytes, size, member->origin, &member->array, &error), &error);
}

/* Reads the open member to its end, which checks its CRC, and keeps the bytes in `kept` unless that is NULL. */
static bool read_member(unzFile archive, uint8_t *kept, size_t size) {
    uint8_t scratch[65536];
    size_t limit = kept ? MAX_READ : sizeof scratch;
    for (size_t done = 0; done < size;) {
        size_t wanted = size - done < limit ? size - done : limit;
        int count = unzReadCurrentFile(archive, kept ? kept + done : scratch, (unsigned)wanted);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return unzCloseCurrentFile(archive) == UNZ_OK;
}

/* A member that is stored plainly is used where it lies in the mapped file. */
static void open_member(unzFile archive, const file_bytes *file, const char *path, array_member *member) {
    char name[UINT16_MAX + 1];
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(archive, &info, name, sizeof name, NULL, 0, NULL, 0) != UNZ_OK ||
        unzOpenCurrentFile(archive) != UNZ_OK)
        fail("%s: the .npz file is damaged", path);
    member->name = format_text("%.*s", length_without_suffix(name), name);
    member->origin = format_text("%s[%s]", path, member->name);
    size_t size = info.uncompressed_size, start = unzGetCurrentFileZStreamPos64(archive);
    bool stored = info.compression_method == 0;
    if (start > file->size || size / (stored ? 1 : MAX_COMPRESSION) > file->size - start)
        fail("%s: the .npz file is damaged", member->origin);
    member->inflated = stored ? NULL : allocate(size, 1);
    if (!read_member(archive, member->inflated, size))
        fail("%s: the .npz file is damaged", member->origin);
    parse_member(member, stored ? file->data + start : member->inflated, size);
}

static void open_archive(array_file *file, const char *path) {
    if (!file->bytes.mapped)
        fail("%s: a .npz file cannot be read from a pipe", path);
    unz_global_info64 info;
    unzFile archive = unzOpen64(path);
    if (!archive || unzGetGlobalInfo64(archive, &info) != UNZ_OK || info.number_entry > file->bytes.size / 64)
        fail("%s: the .npz file is damaged or cut short", path);
    file->count = info.number_entry;
    file->members = allocate(file->count, sizeof *file->members);
    for (size_t i = 0; i < file->count; i++) {
        if (i > 0 && unzGoToNextFile(archive) != UNZ_OK)
            fail("%s: the .npz file is damaged", path);
        open_member(archive, &file->bytes, path, &file->members[i]);
    }
    unzClose(archive);
}

array_file array_file_open(const char *path) {
    array_file file = {.bytes = file_open(path)};
    if (file.bytes.size >= 4 && memcmp(file.bytes.data, "PK", 2) == 0) {
        open_archive(&file, path);
        return file;
    }
    file.count = 1;
    file.members = allocate(1, sizeof *file.members);
    file.members->origin = format_text("%s", path);
    parse_member(file.members, file.bytes.data, file.bytes.size);
    return file;
}

const npy_array *array_file_pick(const array_file *file, const char *path, const char *name) {
    for (size_t i = 0; i < file->count; i++) {
        if (file->count == 1 || strcmp(file->members[i].name, name) == 0)
            return &file->members[i].array;
    }
    fail("%s: it holds %zu arrays, and none is named '%s'", path, file->count, name);
}

void array_file_close(array_file *file) {
    for (size_t i = 0; i < file->count; i++) {
        free(file->members[i].name);
        free(file->members[i].origin);
        free(file->members[i].inflated);
    }
    free(file->members);
    file_close(&file->bytes);
}

char *scale_path(const char *path) {
    return format_text("%.*s_scale.npy", length_without_suffix(path), path);
}

tosart_tensor_info scale_tensor(const tosart_tensor_info *tensor, int64_t dims[TOSART_MAX_RANK]) {
    tosart_tensor_info scales = {.name = tensor->name, .type = tensor->scale_type, .rank = tensor->rank, .dims = dims};
    for (int axis = 0; axis < tensor->rank; axis++)
        dims[axis] = tensor->dims[axis] / (axis == tensor->rank - 1 ? tensor->block_size : 1);
    scales.bytes = element_count(scales.rank, dims) * tosart_type_size(scales.type);
    return scales;
}

static size_t value_bytes(const tosart_tensor_info *tensor) {
    return element_count(tensor->rank, tensor->dims) * tosart_type_size(tensor->type);
}

static void read_plain(const npy_array *array, const tosart_tensor_info *tensor, void *data) {
    tosart_error error;
    if (array->count != element_count(tensor->rank, tensor->dims))
        fail("%s: '%s' expects shape %s, but the array has shape %s", array->origin, tensor->name,
             shape_text(tensor->rank, tensor->dims).text, shape_text(array->rank, array->dims).text);
    or_exit(npy_read(array, tensor, 0, array->count, data, &error), &error);
}

static void write_plain(const char *path, const tosart_tensor_info *tensor, const void *data) {
    FILE *stream = output_open(path);
    npy_write_header(stream, tensor->type, tensor->rank, tensor->dims);
    fwrite(data, 1, value_bytes(tensor), stream);
    output_close(stream);
}

void read_tensor(const npy_array *array, const char *path, const tosart_tensor_info *tensor, void *data) {
    read_plain(array, tensor, data);
    if (!tensor->block_size)
        return;
    int64_t dims[TOSART_MAX_RANK];
    tosart_tensor_info scales = scale_tensor(tensor, dims);
    char *beside = scale_path(path);
    array_file file = array_file_open(beside);
    read_plain(array_file_pick(&file, beside, tensor->name), &scales, (uint8_t *)data + value_bytes(tensor));
    array_file_close(&file);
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
