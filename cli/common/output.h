/* Output files appear whole and together, or not at all: each is written under a temporary name, and output_commit
 * renames them. An exit or a signal before that removes them, and the folders that were made for them.
 * These functions exit on failure. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

/* Installs the handlers that clean up. */
void output_guard_process(void);

/* Records a file that the command reads, if it exists, so that no output can replace it. file_open and load_model
 * do this themselves. */
void output_protect(const char *input);
/* Takes that back, for a file that is meant to be updated in place. */
void output_allow(const char *input);
bool output_is_protected(const char *path);
/* Exits if `path` leads to such a file. output_open asks this itself: call it before the library writes a file. */
void output_check(const char *path);

/* Makes the folder and its missing parents. */
void output_folder(const char *path);
FILE *output_open(const char *path);
/* Checks that all was written. */
void output_close(FILE *stream);
/* Has output_commit remove a file that the new ones make stale. */
void output_remove(const char *path);
/* Closes what is still open, and gives every file its name. */
void output_commit(void);

#endif
