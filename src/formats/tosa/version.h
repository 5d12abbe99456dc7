/* Version numbers as users write them. */
#pragma once

#include <stdbool.h>

typedef struct tosa_version {
    int release; /* such as TOSA_1_0; or 0 if the text names none that we know */
    int patch;
    bool is_draft;
} tosa_version;

/* Reads text such as "0.50", "1.0.2" or "1.1.0-draft". A bare "1.1" is the draft. */
tosa_version tosa_parse_version(const char *text);
