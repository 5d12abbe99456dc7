/* Threads, and the ways in which they wait for each other. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef pthread_t os_thread;

/* The thread leaves the application's signals to the application's own threads. */
bool os_thread_start(os_thread *thread, void *(*body)(void *), void *argument);
void os_thread_join(os_thread thread);

typedef pthread_mutex_t os_mutex;
#define OS_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
void os_mutex_lock(os_mutex *mutex);
void os_mutex_unlock(os_mutex *mutex);

typedef pthread_once_t os_once;
#define OS_ONCE_INITIALIZER PTHREAD_ONCE_INIT
void os_call_once(os_once *once, void (*function)(void));

/* Sleeps if `*word` is `seen`, until os_wake_all. It may also return for no reason. */
void os_wait(atomic_uint *word, unsigned seen);
void os_wake_all(atomic_uint *word);
/* Offers this core to another thread. */
void os_yield(void);

/* For each turn of a loop that spins. */
static inline void os_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}
