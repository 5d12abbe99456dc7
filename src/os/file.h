/* Files and folders. A function that returns an int gives 0, or the number of the system's problem. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returned by value so that it can stand in an argument list: os_explain(problem).text */
typedef struct os_explanation {
    char text[128];
} os_explanation;
os_explanation os_explain(int problem);
bool os_is_out_of_memory(int problem);

typedef struct os_file_facts {
    bool is_regular, is_folder;
    bool is_private; /* it is this user's, and no other can write to it */
    uint64_t size;
    uint64_t device, inode;
    int64_t modified_nanoseconds;
} os_file_facts;

/* Symbolic links are followed. */
int os_facts_at(const char *path, os_file_facts *facts);
int os_facts_of(int descriptor, os_file_facts *facts);
bool os_is_writable(const char *path);
/* Returns once a change to a file with these facts is sure to give it another time: the system's stamps are coarse. */
void os_await_new_stamp(const os_file_facts *facts);

int os_open_to_read(const char *path, int *descriptor);
/* `*got` is 0 at the end of the file. */
int os_read(int descriptor, void *data, size_t size, size_t *got);
int os_write_all(int descriptor, const void *data, size_t size);
void os_close(int descriptor);

/* Makes the folder and its missing parents, for this user alone. */
int os_make_folders(const char *path);

/* A lock between processes, on the folder that holds `path`. */
int os_open_folder_of(const char *path, int *descriptor);
int os_try_lock(int descriptor, bool *is_taken);
void os_unlock_and_close(int descriptor);

/* A file that is written under a temporary name, so that a reader sees the old contents or the new. Symbolic links
 * are followed and permissions kept. A pipe or device is written to directly, and has no `temporary`. */
typedef struct os_replacement {
    int descriptor; /* the caller writes to it and closes it */
    char *target, *temporary;
} os_replacement;

/* After success, os_replace_end must follow. */
int os_replace_begin(const char *path, os_replacement *replacement);
/* Closes the descriptor once its contents are on the disk. */
int os_replace_flush(const os_replacement *replacement);
/* Gives the file its name. With `durably`, that name is on the disk too. */
int os_replace_commit(os_replacement *replacement, bool durably);
/* Removes the file unless it has its name. A signal handler may call it. */
void os_replace_discard(const os_replacement *replacement);
/* Discards, and frees the names. */
void os_replace_end(os_replacement *replacement);
