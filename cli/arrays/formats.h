/* The forms in which `run` writes a tensor. Every element of a type takes the same room, so that samples can be
 * written in any order. */
#ifndef CLI_FORMATS_H
#define CLI_FORMATS_H

#include <stdio.h>
#include <tosart/arrays.h>

typedef struct file_heading {
    tosart_encoding encoding; /* with the type of the elements in the file */
    int rank;                 /* with the samples' axis, if any */
    int64_t dims[TOSART_MAX_RANK + 1];
    size_t samples;
} file_heading;

typedef struct file_format {
    const char *name, *extension;
    /* May be NULL. `identifier` is a name in C, such as "output_0". */
    void (*begin)(FILE *stream, const char *identifier, const file_heading *heading);
    size_t (*element_bytes)(tosart_type type);
    /* `first` is the position of the first of these elements in the file. */
    void (*write)(FILE *stream, tosart_type type, const void *elements, size_t first, size_t count);
    const char *ending;
} file_format;

extern const file_format npy_format, raw_format, hex_format, c_format;

#endif
