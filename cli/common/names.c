/* A JSON object is the hash table. */
#include "common/names.h"

#include "common/report.h"

#include <jansson.h>

void name_index_add(name_index *names, const char *name, size_t position) {
    if (!names->positions)
        names->positions = json_object();
    if (!json_object_get(names->positions, name))
        json_object_set_new_nocheck(names->positions, name, json_integer((json_int_t)position));
}

bool name_index_find(const name_index *names, const char *name, size_t *position) {
    const json_t *found = json_object_get(names->positions, name);
    if (found && position)
        *position = (size_t)json_integer_value(found);
    return found != NULL;
}

void name_index_release(name_index *names) {
    json_decref(names->positions);
    names->positions = NULL;
}

void text_list_add(text_list *list, const char *item) {
    list->items = grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = item;
}
