/* Finds a position in a list by its name, in constant time. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty index. */
typedef struct name_index {
    struct json_t *positions;
} name_index;

/* Copies the name. A name that is there keeps its position. */
void name_index_add(name_index *names, const char *name, size_t position);
/* `position` may be NULL. */
bool name_index_find(const name_index *names, const char *name, size_t *position);
void name_index_release(name_index *names);

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

/* Does not copy the text. The caller frees `items`. */
void text_list_add(text_list *list, const char *item);

#endif
