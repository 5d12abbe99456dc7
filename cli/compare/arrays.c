/* Which arrays of two files or folders belong together. */
#include "common/report.h"
#include "compare/compare.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *text_field(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* `*copy` is what the caller frees. `entry` is the array's in tensors.json, or NULL. */
static tosart_array in_order(const comparison *self, const npy_array *array, const json_t *entry, void **copy) {
    tosart_array items = array->stored;
    if (array->swapped || array->fortran) {
        items.items = *copy = allocate(items.count, items.item_size);
        npy_gather(array, 0, items.count, *copy);
    }
    tosart_type opaque = entry ? tosart_type_named(text_field(entry, "type")) : self->opaque_type;
    bool could_be_bits = (items.kind == 'V' || items.kind == 'u') && items.item_size == tosart_type_size(opaque);
    if (could_be_bits && !tosart_type_describe(opaque).is_integer)
        items.type = opaque;
    if (items.kind == 'i' && json_is_true(json_object_get(entry, "unsigned")))
        items.kind = 'u';
    return items;
}

/* A raw file has no type of its own: it takes that of --type, or else the other array's, and that one's shape. */
static npy_array interpret_raw(const comparison *self, const npy_array *raw, const npy_array *other) {
    npy_array array = *raw;
    array.stored.kind = self->opaque_type ? npy_kind_of(self->opaque_type) : other->stored.kind;
    array.stored.item_size = self->opaque_type ? tosart_type_size(self->opaque_type) : other->stored.item_size;
    array.stored.count /= array.stored.item_size;
    if (raw->stored.count % array.stored.item_size)
        die("%s: its %zu bytes are no whole number of %s", raw->origin, raw->stored.count,
            tosart_array_type_name(&array.stored));
    array.dims[0] = (int64_t)array.stored.count;
    if (array.stored.count == other->stored.count) {
        array.rank = other->rank;
        memcpy(array.dims, other->dims, sizeof array.dims);
    }
    return array;
}

static void compare_pair(comparison *self, const char *name, const npy_array *a, const npy_array *b,
                         const json_t *entry) {
    void *copy_a = NULL, *copy_b = NULL;
    tosart_array items_a = in_order(self, a, entry, &copy_a), items_b = in_order(self, b, entry, &copy_b);
    array_pair pair = {.name = name,
                       .tensor = text_field(entry, "name"),
                       .producer = text_field(entry, "operator"),
                       .location = text_field(entry, "location"),
                       .a = {.type = tosart_array_type(&items_a), .rank = a->rank, .dims = a->dims},
                       .b = {.type = tosart_array_type(&items_b), .rank = b->rank, .dims = b->dims}};
    tosart_error error;
    tosart_status status = TOSART_OK;
    if (pair_has_one_shape(&pair))
        status = tosart_compare(&items_a, &items_b, &self->options, &pair.difference, &error);
    file_confirm(a->mapping, a->origin);
    file_confirm(b->mapping, b->origin);
    or_exit(within(&error, status, "%s and %s", a->origin, b->origin), &error);
    add_pair(self, &pair);
    free(copy_a);
    free(copy_b);
}

static void compare_members(comparison *self, array_file *a, array_file *b) {
    for (size_t i = 0, other = 0; i < a->count; i++) {
        const char *name = a->members[i].name;
        if (name_index_find(&b->names, name, &other))
            compare_pair(self, name, array_file_member(a, i), array_file_member(b, other), NULL);
        else
            add_unpaired(self, name, a->path);
    }
    for (size_t i = 0; i < b->count; i++) {
        if (!name_index_find(&a->names, b->members[i].name, NULL))
            add_unpaired(self, b->members[i].name, b->path);
    }
}

static void compare_files(comparison *self, const char *path_a, const char *path_b) {
    array_file *a = array_file_open(path_a), *b = array_file_open(path_b);
    if (a->count == 1 && b->count == 1) {
        const npy_array *only_a = array_file_member(a, 0), *only_b = array_file_member(b, 0);
        npy_array typed_a = a->is_raw ? interpret_raw(self, only_a, only_b) : *only_a;
        npy_array typed_b = b->is_raw ? interpret_raw(self, only_b, only_a) : *only_b;
        compare_pair(self, basename(path_a), &typed_a, &typed_b, NULL);
    } else if (a->archive && b->archive) {
        compare_members(self, a, b);
    } else {
        die("%s holds %zu arrays and %s holds %zu", path_a, a->count, path_b, b->count);
    }
    array_file_close(a);
    array_file_close(b);
}

/* Names are gathered as the keys of a JSON object, which keeps them in order and once each. */
static void add_listed_names(json_t *names, const char *folder) {
    char *path = format_text("%s/tensors.json", folder);
    json_t *list = access(path, F_OK) == 0 ? read_json(path) : NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        const char *file = text_field(entry, "file");
        if (file && !strchr(file, '/') && has_extension(file, ".npy") && !json_object_get(names, file))
            json_object_set(names, file, entry);
    }
    json_decref(list);
    free(path);
}

static int is_array_name(const struct dirent *entry) {
    return entry->d_name[0] != '.' && has_extension(entry->d_name, ".npy");
}

static void add_file_names(json_t *names, const char *folder) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_array_name, versionsort);
    if (count < 0)
        die("%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (!json_object_get(names, entries[i]->d_name))
            json_object_set_new_nocheck(names, entries[i]->d_name, json_null());
        free(entries[i]);
    }
    free(entries);
}

static array_file *open_if_there(const char *folder, const char *name) {
    char *path = format_text("%s/%s", folder, name);
    array_file *file = access(path, F_OK) == 0 ? array_file_open(path) : NULL;
    free(path);
    return file;
}

static void compare_folders(comparison *self, const char *folder_a, const char *folder_b) {
    json_t *names = json_object(), *entry = NULL;
    add_listed_names(names, folder_a);
    add_listed_names(names, folder_b);
    add_file_names(names, folder_a);
    add_file_names(names, folder_b);
    const char *name = NULL;
    json_object_foreach(names, name, entry) {
        array_file *a = open_if_there(folder_a, name), *b = open_if_there(folder_b, name);
        if (a && b)
            compare_pair(self, name, array_file_pick(a, name), array_file_pick(b, name),
                         json_is_object(entry) ? entry : NULL);
        else if (a || b)
            add_unpaired(self, name, a ? folder_a : folder_b);
        array_file_close(a);
        array_file_close(b);
    }
    json_decref(names);
}

static bool is_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        die("%s: %s", path, strerror(errno));
    return S_ISDIR(status.st_mode);
}

void compare_arrays(comparison *self, const char *path_a, const char *path_b) {
    bool folders = is_folder(path_a);
    if (folders != is_folder(path_b))
        die("%s is a folder and %s is a file; give two of a kind", folders ? path_a : path_b,
            folders ? path_b : path_a);
    if (folders)
        compare_folders(self, path_a, path_b);
    else
        compare_files(self, path_a, path_b);
    if (self->pairs == 0)
        die("%s and %s have no array's name in common", path_a, path_b);
    if (!self->arrays && self->pairs > 1 && self->first)
        say("%zu of %zu arrays differ; the first is %s", self->differing, self->pairs, self->first);
}
