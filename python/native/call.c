/* What ctypes cannot do, or not quickly: finding arrays' data, running many samples in one call, and Ctrl-C. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include <tosart/tosart.h>

/* Mirrored in _native.py. Each list holds the inputs and then the outputs. */
typedef struct python_call {
    tosart_context *context;
    size_t input_count, output_count;
    size_t data_offset;         /* NumPy's ABI puts an array's data pointer straight after the object header */
    const char *const *arrays;  /* the array objects */
    const size_t *sample_bytes; /* from one sample to the next */
    void **pointers;            /* scratch */
    size_t finished;            /* the samples that ran without a failure */
    bool interrupted;
    tosart_error error;
} python_call;

TOSART_API tosart_status tosart_python_run(python_call *call, int samples, int on_main_thread);
TOSART_API tosart_status tosart_python_prepare(tosart_model *model, tosart_program_options *options,
                                               tosart_program **program, int on_main_thread, tosart_error *error);

static struct sigaction python_action;
static _Atomic(tosart_context *) watched;
static atomic_bool watching, interrupted;
static atomic_int handlers_running;

static void on_interrupt(int number) {
    handlers_running++;
    python_action.sa_handler(number);
    interrupted = true;
    tosart_context *context = watched;
    if (context)
        tosart_context_cancel(context);
    handlers_running--;
}

/* Python's handler only sets a flag, which nobody reads until the run returns. */
static bool start_watching(tosart_context *context) {
    struct sigaction action;
    if (watching || sigaction(SIGINT, NULL, &action) != 0)
        return false;
    if (action.sa_flags & SA_SIGINFO || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return false;
    python_action = action;
    interrupted = false;
    watching = true;
    watched = context;
    action.sa_handler = on_interrupt;
    sigaction(SIGINT, &action, NULL);
    return true;
}

static bool stop_watching(void) {
    sigaction(SIGINT, &python_action, NULL);
    watching = false;
    watched = NULL;
    /* A handler on another thread may still hold the context, which the caller is about to release. */
    while (handlers_running)
        sched_yield();
    return interrupted;
}

static tosart_status run_samples(python_call *call, size_t samples) {
    size_t count = call->input_count + call->output_count;
    for (call->finished = 0; call->finished < samples; call->finished++) {
        for (size_t i = 0; i < count; i++) {
            char *data;
            memcpy(&data, call->arrays[i] + call->data_offset, sizeof data);
            call->pointers[i] = data + call->finished * call->sample_bytes[i];
        }
        tosart_status status = tosart_context_run(call->context, (const void *const *)call->pointers,
                                                  call->pointers + call->input_count, &call->error);
        if (status)
            return status;
    }
    return TOSART_OK;
}

tosart_status tosart_python_run(python_call *call, int samples, int on_main_thread) {
    bool watch = on_main_thread && start_watching(call->context);
    tosart_status status = run_samples(call, (size_t)samples);
    call->interrupted = watch && stop_watching();
    return call->interrupted ? TOSART_CANCELLED : status;
}

static bool keep_tuning(void *user, size_t done, size_t total) {
    (void)user, (void)done, (void)total;
    return !interrupted;
}

/* Ctrl-C ends the search for the best kernels, which keeps what it has found. */
tosart_status tosart_python_prepare(tosart_model *model, tosart_program_options *options, tosart_program **program,
                                    int on_main_thread, tosart_error *error) {
    bool watch = on_main_thread && start_watching(NULL);
    options->progress = watch ? keep_tuning : NULL;
    tosart_status status = tosart_program_create(model, options, program, error);
    if (watch)
        stop_watching();
    return status;
}
