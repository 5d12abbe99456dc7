#include "arrays/array_file.h"

#include "common/report.h"

#include <minizip/unzip.h>
#include <stdlib.h>
#include <string.h>

/* The most that deflate can achieve: a member that claims more is damaged. */
#define MAX_COMPRESSION 1032
/* A member's two headers take more than this. */
#define MIN_MEMBER_BYTES 64
#define MAX_READ ((size_t)1 << 24)

static _Noreturn void refuse(const array_file *file, const char *origin, const char *cause) {
    file_confirm(file->bytes.mapping, file->path);
    die("%s: the .npz file is %s", origin, cause);
}

static void parse_member(const array_file *file, array_member *member, const uint8_t *bytes, size_t size) {
    tosart_error error;
    tosart_status status = npy_parse(bytes, size, member->origin, &member->array, &error);
    file_confirm(file->bytes.mapping, file->path);
    or_exit(status, &error);
    member->array.mapping = member->inflated ? NULL : file->bytes.mapping;
    member->is_open = true;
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

/* A member that is stored plainly is used where it lies in the file. */
static void open_member(array_file *file, size_t index) {
    array_member *member = &file->members[index];
    unz64_file_pos place = {member->directory_offset, index};
    unz_file_info64 info;
    if (unzGoToFilePos64(file->archive, &place) != UNZ_OK ||
        unzGetCurrentFileInfo64(file->archive, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        unzOpenCurrentFile(file->archive) != UNZ_OK)
        refuse(file, member->origin, "damaged");
    size_t size = info.uncompressed_size, start = unzGetCurrentFileZStreamPos64(file->archive);
    bool is_stored = info.compression_method == 0;
    if (start > file->bytes.size || size / (is_stored ? 1 : MAX_COMPRESSION) > file->bytes.size - start)
        refuse(file, member->origin, "damaged");
    member->inflated = is_stored ? NULL : allocate(size, 1);
    if (!read_member(file->archive, member->inflated, size))
        refuse(file, member->origin, "damaged");
    file_evict_all(file->bytes.mapping);
    parse_member(file, member, is_stored ? file->bytes.data + start : member->inflated, size);
}

static void list_member(array_file *file, size_t index) {
    char name[UINT16_MAX + 1];
    unz64_file_pos place;
    if ((index > 0 && unzGoToNextFile(file->archive) != UNZ_OK) ||
        unzGetCurrentFileInfo64(file->archive, NULL, name, sizeof name, NULL, 0, NULL, 0) != UNZ_OK ||
        unzGetFilePos64(file->archive, &place) != UNZ_OK)
        refuse(file, file->path, "damaged");
    if (has_extension(name, ".npy"))
        *strrchr(name, '.') = '\0';
    file->members[index] = (array_member){.name = format_text("%s", name),
                                          .origin = format_text("%s[%s]", file->path, name),
                                          .directory_offset = place.pos_in_zip_directory};
    name_index_add(&file->names, name, index);
}

/* minizip reads the bytes that we hold: by its path it might find another file. */
static voidpf open_bytes(voidpf unused, const void *bytes, int mode) {
    (void)unused, (void)mode;
    const file_bytes *file = bytes;
    return fmemopen((void *)file->data, file->size, "rb");
}

static void open_archive(array_file *file) {
    zlib_filefunc64_def access;
    fill_fopen64_filefunc(&access);
    access.zopen64_file = open_bytes;
    file->archive = unzOpen2_64(&file->bytes, &access);
    unz_global_info64 info;
    if (!file->archive || unzGetGlobalInfo64(file->archive, &info) != UNZ_OK ||
        info.number_entry > file->bytes.size / MIN_MEMBER_BYTES)
        refuse(file, file->path, "damaged, empty or cut short");
    file->count = info.number_entry;
    file->members = allocate(file->count, sizeof *file->members);
    for (size_t i = 0; i < file->count; i++)
        list_member(file, i);
}

array_file *array_file_open(const char *path) {
    array_file *file = allocate(1, sizeof *file);
    *file = (array_file){.path = format_text("%s", path), .bytes = file_open(path)};
    const file_bytes *bytes = &file->bytes;
    file->is_raw =
        has_extension(path, ".bin") && !file_starts_with(bytes, "\x93NUMPY") && !file_starts_with(bytes, "PK\3\4");
    if (!file->is_raw && file_starts_with(bytes, "PK")) {
        open_archive(file);
        return file;
    }
    file->count = 1;
    array_member *member = file->members = allocate(1, sizeof *file->members);
    member->origin = format_text("%s", path);
    member->is_open = true;
    if (file->is_raw)
        member->array = (npy_array){.origin = member->origin,
                                    .mapping = bytes->mapping,
                                    .stored = {.kind = 'u', .item_size = 1, .items = bytes->data, .count = bytes->size},
                                    .rank = 1,
                                    .dims = {(int64_t)bytes->size}};
    else
        parse_member(file, member, bytes->data, bytes->size);
    return file;
}

const npy_array *array_file_member(array_file *file, size_t index) {
    if (!file->members[index].is_open)
        open_member(file, index);
    return &file->members[index].array;
}

const npy_array *array_file_pick(array_file *file, const char *name) {
    size_t index = 0;
    if (file->count != 1 && !name_index_find(&file->names, name, &index))
        die("%s: it holds %zu arrays, and none is named '%s'", file->path, file->count, name);
    return array_file_member(file, index);
}

void array_file_close(array_file *file) {
    if (!file)
        return;
    for (size_t i = 0; i < file->count; i++) {
        free(file->members[i].name);
        free(file->members[i].origin);
        free(file->members[i].inflated);
    }
    if (file->archive)
        unzClose(file->archive);
    name_index_release(&file->names);
    file_close(&file->bytes);
    free(file->members);
    free(file->path);
    free(file);
}
