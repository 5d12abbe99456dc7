/* The files that a command reads, known by device and inode so that no path or link hides one. */
#include "common/output.h"
#include "common/report.h"
#include "os/file.h"

#include <search.h>
#include <stdlib.h>

typedef struct input_file {
    os_file_facts facts;
    char *path;
} input_file;

static void *input_files; /* a tsearch tree */

static int compare_files(const void *left, const void *right) {
    const os_file_facts *a = &((const input_file *)left)->facts, *b = &((const input_file *)right)->facts;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* A pipe or a terminal may well be both read and written. */
static bool identify(const char *path, input_file *file) {
    return os_facts_at(path, &file->facts) == 0 && file->facts.is_regular;
}

static input_file *find(const char *path) {
    input_file file;
    input_file *const *found = identify(path, &file) ? tfind(&file, &input_files, compare_files) : NULL;
    return found ? *found : NULL;
}

void output_protect(const char *input) {
    input_file file;
    if (!identify(input, &file) || tfind(&file, &input_files, compare_files))
        return;
    input_file *kept = allocate(1, sizeof *kept);
    *kept = (input_file){file.facts, format_text("%s", input)};
    if (!tsearch(kept, &input_files, compare_files))
        die("out of memory");
}

void output_allow(const char *input) {
    input_file *file = find(input);
    if (!file)
        return;
    tdelete(file, &input_files, compare_files);
    free(file->path);
    free(file);
}

bool output_is_protected(const char *path) {
    return find(path) != NULL;
}

void output_check(const char *path) {
    const input_file *input = find(path);
    if (input)
        die("%s: a command never replaces or removes its input %s; write the results to another place", path,
            input->path);
}
