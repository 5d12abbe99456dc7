#include "common/output.h"

#include "common/report.h"
#include "os/file.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum change { WRITE_FILE, REMOVE_FILE, MAKE_FOLDER } change;

typedef struct pending {
    struct pending *next;
    change change;
    char *path;
    os_replacement file; /* for WRITE_FILE, like the stream */
    FILE *stream;
} pending;

/* Newest first, so that a folder is removed after what it holds. */
static pending *_Atomic newest;
static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static void remove_pending(void) {
    for (const pending *entry = newest; entry; entry = entry->next) {
        os_replace_discard(&entry->file); // NOLINT(bugprone-signal-handler): it only unlinks
        if (entry->change == MAKE_FOLDER)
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

static pending *add_pending(pending value) {
    pending *entry = allocate(1, sizeof *entry);
    *entry = value;
    entry->next = newest;
    newest = entry;
    return entry;
}

static void make_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) {
        if (!S_ISDIR(status.st_mode))
            die("%s: this is a file, where a folder is needed", path);
    } else if (mkdir(path, 0777) == 0) {
        add_pending((pending){.change = MAKE_FOLDER, .path = format_text("%s", path)});
    } else if (errno != EEXIST) {
        die("%s: cannot make the folder: %s", path, strerror(errno));
    }
}

void output_folder(const char *path) {
    char *prefix = format_text("%s", path);
    for (char *slash = strchr(prefix + strspn(prefix, "/"), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        make_folder(prefix);
        *slash = '/';
    }
    make_folder(prefix);
    free(prefix);
}

FILE *output_open(const char *path) {
    output_check(path);
    pending entry = {.change = WRITE_FILE, .path = format_text("%s", path)};
    int problem = os_replace_begin(path, &entry.file);
    if (problem)
        die("%s: cannot write: %s", path, strerror(problem));
    pending *added = add_pending(entry);
    added->stream = fdopen(entry.file.descriptor, "wb");
    if (!added->stream)
        die("%s: cannot write: %s", path, strerror(errno));
    return added->stream;
}

static void close_entry(pending *entry) {
    FILE *stream = entry->stream;
    entry->stream = NULL;
    if (stream && (fflush(stream) != 0 || ferror(stream) || fclose(stream) != 0))
        die("%s: cannot write: %s", entry->path, strerror(errno));
}

void output_close(FILE *stream) {
    pending *entry = newest;
    while (entry->stream != stream)
        entry = entry->next;
    close_entry(entry);
}

void output_remove(const char *path) {
    output_check(path);
    add_pending((pending){.change = REMOVE_FILE, .path = format_text("%s", path)});
}

static void apply(pending *entry) {
    if (entry->change == REMOVE_FILE && unlink(entry->path) != 0 && errno != ENOENT)
        die("%s: cannot remove this earlier result: %s", entry->path, strerror(errno));
    int problem = entry->change == WRITE_FILE ? os_replace_commit(&entry->file, false) : 0;
    if (problem)
        die("%s: cannot write: %s", entry->path, strerror(problem));
}

void output_commit(void) {
    for (pending *entry = newest; entry; entry = entry->next)
        close_entry(entry);
    hold_signals(SIG_BLOCK);
    for (pending *entry = newest; entry; entry = newest) {
        apply(entry);
        newest = entry->next;
        os_replace_end(&entry->file);
        free(entry->path);
        free(entry);
    }
    hold_signals(SIG_UNBLOCK);
}
