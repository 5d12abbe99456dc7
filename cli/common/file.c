#include "common/file.h"

#include "common/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_STREAM_BYTES ((size_t)1 << 31)

static file_bytes read_stream(int descriptor, const char *path) {
    file_bytes file = {0};
    for (size_t capacity = 0;;) {
        if (file.size == MAX_STREAM_BYTES)
            fail("%s: a pipe may carry up to 2 GiB; save the data to a file", path);
        if (file.size == capacity) {
            capacity = capacity ? capacity * 2 : 65536;
            file.data = reallocate(file.data, capacity, 1);
        }
        ssize_t count = read(descriptor, file.data + file.size, capacity - file.size);
        if (count < 0)
            fail("%s: %s", path, strerror(errno));
        if (count == 0)
            return file;
        file.size += (size_t)count;
    }
}

static file_bytes map(int descriptor, size_t size, const char *path) {
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        fail("%s: %s", path, strerror(errno));
    return (file_bytes){data, size, true};
}

file_bytes file_open(const char *path) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        fail("%s: %s", path, strerror(errno));
    file_bytes file = S_ISREG(status.st_mode) && status.st_size > 0 ? map(descriptor, (size_t)status.st_size, path)
                                                                    : read_stream(descriptor, path);
    close(descriptor);
    return file;
}

void file_forget_pages(const file_bytes *file) {
    if (file->mapped)
        madvise(file->data, file->size, MADV_DONTNEED);
}

void file_close(file_bytes *file) {
    if (file->mapped)
        munmap(file->data, file->size);
    else
        free(file->data);
    *file = (file_bytes){0};
}
