#include "common/model_kind.h"

#include "os/file.h"

#include <stdio.h>
#include <string.h>

/* Bytes 4 to 7 of a FlatBuffer name its schema. A pipe is left unread. */
static bool has_identifier(const char *path, const char *identifier) {
    os_file_facts facts;
    FILE *file = os_facts_at(path, &facts) == 0 && facts.is_regular ? fopen(path, "rb") : NULL;
    char head[8];
    bool found = file && fread(head, 1, sizeof head, file) == sizeof head && memcmp(head + 4, identifier, 4) == 0;
    if (file)
        fclose(file);
    return found;
}

static bool has_signatures(const char *path) {
    return has_identifier(path, "TFL3") || has_identifier(path, "ET12");
}

bool is_model_file(const char *path) {
    return has_identifier(path, "TOSA") || has_signatures(path);
}

void share_signature(const char *first, tosart_load_options *first_options, const char *second,
                     tosart_load_options *second_options) {
    if (!has_signatures(second))
        second_options->signature = NULL;
    else if (!has_signatures(first))
        first_options->signature = NULL;
}
