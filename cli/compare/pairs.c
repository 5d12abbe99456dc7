/* Names are gathered as the keys of a JSON object, which keeps them in order and once each. */
#include "arrays/array_file.h"
#include "compare/compare.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct pairing {
    pair_receiver *receive;
    void *user;
} pairing;

static bool is_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        fail("%s: %s", path, strerror(errno));
    return S_ISDIR(status.st_mode);
}

static void pair_members(const pairing *pairs, const array_file files[2]) {
    json_t *positions = json_object(), *pair = NULL;
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < files[side].count; i++) {
            const char *name = files[side].members[i].name;
            if (!json_object_get(positions, name))
                json_object_set_new_nocheck(positions, name, json_pack("[nn]"));
            json_array_set_new(json_object_get(positions, name), (size_t)side, json_integer((json_int_t)i));
        }
    }
    const char *name = NULL;
    json_object_foreach(positions, name, pair) {
        const npy_array *arrays[2];
        for (size_t side = 0; side < 2; side++) {
            const json_t *position = json_array_get(pair, side);
            arrays[side] = json_is_integer(position) ? &files[side].members[json_integer_value(position)].array : NULL;
        }
        pairs->receive(pairs->user, name, arrays, NULL);
    }
    json_decref(positions);
}

static void pair_files(const pairing *pairs, const char *const paths[2]) {
    array_file files[2] = {array_file_open(paths[0]), array_file_open(paths[1])};
    if (files[0].count == 1 && files[1].count == 1)
        pairs->receive(pairs->user, basename(paths[0]),
                       (const npy_array *[]){&files[0].members->array, &files[1].members->array}, NULL);
    else if ((files[0].count == 1 && !files[0].members->name) || (files[1].count == 1 && !files[1].members->name))
        fail("%s holds %zu arrays and %s holds %zu", paths[0], files[0].count, paths[1], files[1].count);
    else
        pair_members(pairs, files);
    array_file_close(&files[0]);
    array_file_close(&files[1]);
}

static void add_listed_names(json_t *names, const char *folder) {
    char *path = format_text("%s/tensors.json", folder);
    json_t *list = access(path, F_OK) == 0 ? read_json(path) : NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *file = json_string_value(json_object_get(json_array_get(list, i), "file"));
        if (file && !strchr(file, '/') && !json_object_get(names, file))
            json_object_set(names, file, json_array_get(list, i));
    }
    json_decref(list);
    free(path);
}

static int is_array_name(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".npy") == 0;
}

static void add_file_names(json_t *names, const char *folder) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_array_name, versionsort);
    if (count < 0)
        fail("%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (!json_object_get(names, entries[i]->d_name))
            json_object_set_new_nocheck(names, entries[i]->d_name, json_null());
        free(entries[i]);
    }
    free(entries);
}

static void pair_by_name(const pairing *pairs, const char *const folders[2], const char *name, const json_t *tensor) {
    array_file files[2] = {0};
    const npy_array *arrays[2] = {0};
    for (int side = 0; side < 2; side++) {
        char *path = format_text("%s/%s", folders[side], name);
        if (access(path, F_OK) == 0) {
            files[side] = array_file_open(path);
            arrays[side] = array_file_pick(&files[side], path, name);
        }
        free(path);
    }
    if (arrays[0] || arrays[1])
        pairs->receive(pairs->user, name, arrays, json_is_object(tensor) ? tensor : NULL);
    array_file_close(&files[0]);
    array_file_close(&files[1]);
}

static void pair_folders(const pairing *pairs, const char *const folders[2]) {
    json_t *names = json_object(), *tensor = NULL;
    for (int side = 0; side < 2; side++)
        add_listed_names(names, folders[side]);
    for (int side = 0; side < 2; side++)
        add_file_names(names, folders[side]);
    const char *name = NULL;
    json_object_foreach(names, name, tensor) {
        pair_by_name(pairs, folders, name, tensor);
    }
    json_decref(names);
}

void pair_arrays(const char *const paths[2], pair_receiver *receive, void *user) {
    bool folders = is_folder(paths[0]);
    if (folders != is_folder(paths[1]))
        fail("%s is a folder and %s is a file; give two of a kind", paths[!folders], paths[folders]);
    (folders ? pair_folders : pair_files)(&(pairing){receive, user}, paths);
}
