#include "os/thread.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux's numbers. Its own headers are no part of a C library. */
enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129 };

bool os_thread_start(os_thread *thread, void *(*body)(void *), void *argument) {
    /* The thread inherits this mask. os/memory.c needs SIGBUS in whichever thread reads a mapping. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int problem = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return !problem;
}

void os_thread_join(os_thread thread) {
    pthread_join(thread, NULL);
}

void os_mutex_lock(os_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void os_mutex_unlock(os_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

void os_call_once(os_once *once, void (*function)(void)) {
    pthread_once(once, function);
}

void os_wait(atomic_uint *word, unsigned seen) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
}

void os_wake_all(atomic_uint *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void os_yield(void) {
    sched_yield();
}
