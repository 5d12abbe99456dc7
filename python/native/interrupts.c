#include "interrupts.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

static unsigned long main_thread;
static struct sigaction python_action;
static _Atomic(tosart_context *) watched;
static atomic_int handlers_running;
static atomic_bool has_fired;

static bool is_plain_handler(const struct sigaction *action) {
    return !(action->sa_flags & SA_SIGINFO) && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void on_interrupt(int number) {
    handlers_running++;
    if (is_plain_handler(&python_action))
        python_action.sa_handler(number);
    has_fired = true;
    tosart_context_cancel(watched);
    handlers_running--;
}

/* The thread that forks is the child's main thread, and a run that another was watching does not go on. */
static void adopt_main_thread(void) {
    unsigned long this_thread = PyThread_get_thread_ident();
    handlers_running = 0;
    if (watched && main_thread != this_thread)
        stop_watching();
    main_thread = this_thread;
}

bool set_up_interrupts(void) {
    OWNED PyObject *threading = PyImport_ImportModule("threading");
    OWNED PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
    OWNED PyObject *identity = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    if (!identity)
        return false;
    main_thread = PyLong_AsUnsignedLong(identity);
    sigaction(SIGINT, NULL, &python_action);
    pthread_atfork(NULL, NULL, adopt_main_thread);
    return !PyErr_Occurred();
}

bool start_watching(tosart_context *context) {
    if (PyThread_get_thread_ident() != main_thread || watched)
        return false;
    watched = context;
    has_fired = false;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_ONSTACK}, &python_action);
    if (is_plain_handler(&python_action))
        return true;
    stop_watching();
    return false;
}

bool stop_watching(void) {
    sigaction(SIGINT, &python_action, NULL);
    watched = NULL;
    /* A handler on another thread may still hold the context, which the caller may be about to release. */
    while (handlers_running)
        sched_yield();
    return has_fired;
}
