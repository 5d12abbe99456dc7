#include "common/output.h"

#include "common/report.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct pending {
    struct pending *next;
    char *path;
    char *temporary; /* NULL for a folder, and for a device or pipe, which is written in place */
    bool is_folder;
    FILE *stream;
} pending;

/* Newest first, so that a folder is removed after what it holds. */
static pending *_Atomic newest;
static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static void remove_pending(void) {
    for (const pending *entry = newest; entry; entry = entry->next) {
        if (entry->temporary)
            unlink(entry->temporary);
        if (entry->is_folder)
            rmdir(entry->path);
    }
}

static void end_by_signal(int number) {
    remove_pending();
    if (number == SIGPIPE) /* the reader has left, as `head` does: that needs no message */
        _exit(EXIT_ERROR);
    signal(number, SIG_DFL);
    raise(number);
}

void output_guard_process(void) {
    atexit(remove_pending);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and we can say why */
    for (size_t i = 0; i < LENGTH(fatal_signals); i++) {
        if (signal(fatal_signals[i], end_by_signal) == SIG_IGN) /* as under nohup */
            signal(fatal_signals[i], SIG_IGN);
    }
}

static void hold_signals(int how) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(fatal_signals); i++)
        sigaddset(&set, fatal_signals[i]);
    pthread_sigmask(how, &set, NULL);
}

static void add_pending(pending value) {
    pending *entry = allocate(1, sizeof *entry);
    *entry = value;
    entry->next = newest;
    newest = entry;
}

typedef struct input_file {
    dev_t device;
    ino_t inode;
    char *path;
} input_file;

static void *input_files; /* a tsearch tree */

static int compare_files(const void *left, const void *right) {
    const input_file *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* A pipe or a terminal may well be read and written. */
static bool identify(const char *path, input_file *file) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *file = (input_file){.device = status.st_dev, .inode = status.st_ino};
    return true;
}

void output_protect(const char *input) {
    input_file file;
    if (!identify(input, &file) || tfind(&file, &input_files, compare_files))
        return;
    input_file *kept = allocate(1, sizeof *kept);
    *kept = file;
    kept->path = format_text("%s", input);
    if (!tsearch(kept, &input_files, compare_files))
        fail("out of memory");
}

void output_check(const char *path) {
    input_file file;
    input_file *const *input = identify(path, &file) ? tfind(&file, &input_files, compare_files) : NULL;
    if (input)
        fail("%s: writing it would replace the input %s; choose another place", path, (*input)->path);
}

static void make_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) {
        if (!S_ISDIR(status.st_mode))
            fail("%s: this is a file, where a folder is needed", path);
    } else if (mkdir(path, 0777) == 0) {
        add_pending((pending){.path = format_text("%s", path), .is_folder = true});
    } else if (errno != EEXIST) {
        fail("%s: cannot make the folder: %s", path, strerror(errno));
    }
}

void output_folder(const char *path) {
    char *prefix = format_text("%s", path);
    for (char *slash = strchr(prefix + (*prefix == '/'), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        make_folder(prefix);
        *slash = '/';
    }
    make_folder(prefix);
    free(prefix);
}

static FILE *open_temporary(pending *entry, const struct stat *replaced) {
    int folder_length = (int)(basename(entry->path) - entry->path);
    entry->temporary = format_text("%.*s.tosart-XXXXXX", folder_length, entry->path);
    int descriptor = mkstemp(entry->temporary);
    if (descriptor < 0)
        return NULL;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, replaced ? replaced->st_mode & 0777 : 0666 & ~mask);
    return fdopen(descriptor, "wb");
}

FILE *output_open(const char *path) {
    output_check(path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT)
        fail("%s: cannot write: %s", path, strerror(errno));
    char *target = exists ? realpath(path, NULL) : NULL; /* a link stays a link */
    pending entry = {.path = target ? target : format_text("%s", path)};
    entry.stream =
        exists && !S_ISREG(status.st_mode) ? fopen(path, "wb") : open_temporary(&entry, exists ? &status : NULL);
    if (!entry.stream)
        fail("%s: cannot write: %s", path, strerror(errno));
    add_pending(entry);
    return entry.stream;
}

static void close_entry(pending *entry) {
    FILE *stream = entry->stream;
    entry->stream = NULL;
    if (stream && (fflush(stream) != 0 || ferror(stream) || fclose(stream) != 0))
        fail("%s: cannot write: %s", entry->path, strerror(errno));
}

void output_close(FILE *stream) {
    pending *entry = newest;
    while (entry->stream != stream)
        entry = entry->next;
    close_entry(entry);
}

void output_commit(void) {
    for (pending *entry = newest; entry; entry = entry->next)
        close_entry(entry);
    hold_signals(SIG_BLOCK);
    for (pending *entry = newest; entry; entry = newest) {
        if (entry->temporary && rename(entry->temporary, entry->path) != 0)
            fail("%s: cannot write: %s", entry->path, strerror(errno));
        newest = entry->next;
        free(entry->temporary);
        free(entry->path);
        free(entry);
    }
    hold_signals(SIG_UNBLOCK);
}
