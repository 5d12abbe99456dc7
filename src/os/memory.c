#include "os/memory.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

void os_prefer_huge_pages(void *start, size_t bytes) {
    size_t lead = -(uintptr_t)start % OS_HUGE_PAGE;
    if (bytes >= lead + OS_HUGE_PAGE)
        madvise((char *)start + lead, (bytes - lead) / OS_HUGE_PAGE * OS_HUGE_PAGE, MADV_HUGEPAGE);
}

struct os_mapping {
    char *_Atomic start; /* NULL until the file is mapped */
    _Atomic size_t bytes;
    atomic_bool is_used, is_lost;
};

/* A signal handler searches these, so they never move. Only those that were ever used take memory. */
enum { MAX_MAPPINGS = 16384 };
static os_mapping mappings[MAX_MAPPINGS];
static struct sigaction earlier_action;

static bool replace_by_zeros(const void *address) {
    for (os_mapping *mapping = mappings; mapping < mappings + MAX_MAPPINGS; mapping++) {
        char *start = mapping->start;
        if (start && (uintptr_t)address - (uintptr_t)start < mapping->bytes) {
            mapping->is_lost = true;
            return mmap(start, mapping->bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start;
        }
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *details, void *context) {
    bool is_fault = details->si_code > 0; /* and not sent by a process */
    if (is_fault && replace_by_zeros(details->si_addr))
        return;
    if (earlier_action.sa_handler == SIG_DFL || (earlier_action.sa_handler == SIG_IGN && is_fault)) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, details, context);
    } else if (earlier_action.sa_handler != SIG_IGN) {
        earlier_action.sa_handler(number);
    }
}

static void catch_bus_errors(void) {
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGBUS, &action, &earlier_action);
}

int os_map(int descriptor, size_t bytes, os_mapping **mapping) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_bus_errors);
    os_mapping *free_one = mappings;
    while (atomic_exchange(&free_one->is_used, true))
        if (++free_one == mappings + MAX_MAPPINGS)
            return EMFILE;
    char *start = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED) {
        free_one->is_used = false;
        return errno;
    }
    free_one->is_lost = false;
    free_one->bytes = bytes;
    free_one->start = start;
    *mapping = free_one;
    return 0;
}

const void *os_mapped_data(const os_mapping *mapping) {
    return mapping->start;
}

bool os_mapping_is_lost(const os_mapping *mapping) {
    return mapping->is_lost;
}

void os_evict(const os_mapping *mapping, const void *data, size_t bytes) {
    size_t offset = (uintptr_t)data - (uintptr_t)mapping->start;
    size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    if (offset < mapping->bytes && bytes <= mapping->bytes - offset)
        madvise(mapping->start + offset - lead, lead + bytes, MADV_DONTNEED);
}

void os_unmap(os_mapping *mapping) {
    munmap(atomic_exchange(&mapping->start, NULL), mapping->bytes);
    mapping->is_used = false;
}
