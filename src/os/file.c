/* Only this form of strerror_r is the same in every C library. */
#undef _GNU_SOURCE
#define _DEFAULT_SOURCE

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "os/process.h"

static int problem_if(bool failed) {
    return failed ? errno : 0;
}

os_explanation os_explain(int problem) {
    os_explanation explanation = {""};
    strerror_r(problem, explanation.text, sizeof explanation.text);
    return explanation;
}

bool os_is_out_of_memory(int problem) {
    return problem == ENOMEM;
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static int take_facts(int failed, const struct stat *status, os_file_facts *facts) {
    if (failed)
        return errno;
    *facts = (os_file_facts){
        .is_regular = S_ISREG(status->st_mode),
        .is_folder = S_ISDIR(status->st_mode),
        .is_private = status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH)),
        .size = (uint64_t)status->st_size,
        .device = status->st_dev,
        .inode = status->st_ino,
        .modified_nanoseconds = nanoseconds(status->st_mtim),
    };
    return 0;
}

int os_facts_at(const char *path, os_file_facts *facts) {
    struct stat status;
    return take_facts(stat(path, &status), &status, facts);
}

int os_facts_of(int descriptor, os_file_facts *facts) {
    struct stat status;
    return take_facts(fstat(descriptor, &status), &status, facts);
}

bool os_is_writable(const char *path) {
    /* The system lets root write to anything, but a file with no such permission is meant to stay. */
    struct stat status;
    return !stat(path, &status) && (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) &&
           !faccessat(AT_FDCWD, path, W_OK, AT_EACCESS);
}

void os_await_new_stamp(const os_file_facts *facts) {
    struct timespec now;
    while (!clock_gettime(CLOCK_REALTIME_COARSE, &now) && nanoseconds(now) == facts->modified_nanoseconds)
        os_sleep(0.5e-3);
}

int os_open_to_read(const char *path, int *descriptor) {
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return problem_if(*descriptor < 0);
}

int os_read(int descriptor, void *data, size_t size, size_t *got) {
    ssize_t count;
    do
        count = read(descriptor, data, size);
    while (count < 0 && errno == EINTR);
    *got = count > 0 ? (size_t)count : 0;
    return problem_if(count < 0);
}

int os_write_all(int descriptor, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

void os_close(int descriptor) {
    close(descriptor);
}

int os_make_folders(const char *path) {
    char prefix[PATH_MAX];
    if (snprintf(prefix, sizeof prefix, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (char *slash = prefix; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(prefix, S_IRWXU);
    }
    return problem_if(mkdir(path, S_IRWXU) && errno != EEXIST);
}

/* `path` with its symbolic links followed, if it exists. */
static int resolve(const char *path, char resolved[PATH_MAX]) {
    return realpath(path, resolved) || snprintf(resolved, PATH_MAX, "%s", path) < PATH_MAX ? 0 : ENAMETOOLONG;
}

int os_open_folder_of(const char *path, int *descriptor) {
    char resolved[PATH_MAX];
    int problem = resolve(path, resolved);
    if (problem)
        return problem;
    *descriptor = open(dirname(resolved), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return problem_if(*descriptor < 0);
}

int os_try_lock(int descriptor, bool *is_taken) {
    *is_taken = !flock(descriptor, LOCK_EX | LOCK_NB);
    return problem_if(!*is_taken && errno != EWOULDBLOCK && errno != EINTR);
}

void os_unlock_and_close(int descriptor) {
    /* Closing alone would leave it locked if another thread had forked meanwhile. */
    flock(descriptor, LOCK_UN);
    close(descriptor);
}

static int create_temporary(const char *target, os_replacement *replacement) {
    static atomic_uint serial;
    const char *slash = strrchr(target, '/');
    int folder_length = slash ? (int)(slash + 1 - target) : 0;
    size_t target_bytes = strlen(target) + 1;
    size_t temporary_bytes = (size_t)folder_length + sizeof ".tosart-4294967295-4294967295.tmp";
    char *names = malloc(target_bytes + temporary_bytes);
    if (!names)
        return ENOMEM;
    char *temporary = names + target_bytes;
    int descriptor;
    do {
        snprintf(temporary, temporary_bytes, "%.*s.tosart-%u-%u.tmp", folder_length, target, (unsigned)getpid(),
                 serial++);
        descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    int problem = problem_if(descriptor < 0);
    if (problem)
        free(names);
    else
        *replacement = (os_replacement){descriptor, memcpy(names, target, target_bytes), temporary};
    return problem;
}

int os_replace_begin(const char *path, os_replacement *replacement) {
    struct stat old;
    bool exists = !stat(path, &old);
    if (!exists && errno != ENOENT)
        return errno;
    if (exists && !S_ISREG(old.st_mode)) {
        *replacement = (os_replacement){.descriptor = open(path, O_WRONLY | O_CLOEXEC)};
        return problem_if(replacement->descriptor < 0);
    }
    char target[PATH_MAX];
    int problem = resolve(path, target);
    if (!problem)
        problem = create_temporary(target, replacement);
    if (!problem && exists)
        fchmod(replacement->descriptor, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    return problem;
}

int os_replace_flush(const os_replacement *replacement) {
    int problem = problem_if(replacement->temporary && fsync(replacement->descriptor));
    int closing = problem_if(close(replacement->descriptor));
    return problem ? problem : closing;
}

int os_replace_commit(os_replacement *replacement, bool durably) {
    if (!replacement->temporary)
        return 0;
    if (rename(replacement->temporary, replacement->target))
        return errno;
    replacement->temporary = NULL;
    /* The file is whole either way, so a folder that cannot be synced is no failure. */
    int folder;
    if (durably && !os_open_folder_of(replacement->target, &folder)) {
        fsync(folder);
        close(folder);
    }
    return 0;
}

void os_replace_discard(const os_replacement *replacement) {
    if (replacement->temporary)
        unlink(replacement->temporary);
}

void os_replace_end(os_replacement *replacement) {
    os_replace_discard(replacement);
    free(replacement->target);
    *replacement = (os_replacement){.descriptor = -1};
}
