/* What `run` gives the user of one tensor: a file, or else a summary. These functions exit on failure. */
#ifndef CLI_RESULT_H
#define CLI_RESULT_H

#include "arrays/formats.h"
#include "session/session.h"

#define SHOWN_VALUES 16

typedef enum result_role { ROLE_OUTPUT, ROLE_TENSOR, ROLE_INPUT } result_role;

typedef struct result {
    result_role role;
    size_t number;             /* among those of its role */
    tosart_tensor_info tensor; /* as the program has it */
    const tosart_encoding *encoding;
    bool is_dequantized;
    file_heading heading; /* as the user gets it */
    size_t count;         /* of the elements in one sample */

    char *path;
    FILE *stream;
    off_t data_start;
    size_t next_sample; /* where the stream stands */
    size_t samples_written;

    tosart_summary summary;
    double shown[SHOWN_VALUES];
} result;

typedef struct result_set {
    const session *job;
    const char *folder; /* NULL for summaries */
    const file_format *format;
    result *items;
    size_t count;
} result_set;

/* Names the files, and arranges for those that an earlier run left in the folder to go. */
void plan_files(result_set *results);
/* One thread at a time. */
void write_sample(const result_set *results, result *output, size_t sample, const void *elements);
/* tensors.json, if there are tensors. */
void write_tensor_list(const result_set *results);

/* Several threads may call this at once. */
void summarize_sample(result *output, size_t sample, const void *elements);
void print_summary(const session *job, const result *output);

#endif
