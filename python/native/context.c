#include "context.h"

#include "interrupts.h"
#include "journal.h"
#include "ndarray.h"
#include "overlap.h"

#include "os/process.h"

/* A run that is sure to be shorter than this is not worth the system calls that let Ctrl-C stop it. */
static const double brief_seconds = 0.005;
/* Even reading the clock shows in the time of a small model. */
enum { TIMED_EVERY = 64 };
/* The C library gives a block of this size back to the system, and faulting it in again can take longer than a run. */
enum { MIN_RECYCLED_BYTES = 128 << 10 };

typedef struct context_object {
    PyObject head;
    PyObject *program_handle;
    PyObject *forms;  /* a tuple, for the inputs and then the outputs, as are `buffers` and `bytes` */
    PyObject *recent; /* NULL before the first run; then a list with each large output of the last, or None */
    void **buffers;
    size_t *bytes;
    size_t input_count, count;
    tosart_program *program;
    tosart_context *context;
    int threads;
    journal *journal;    /* NULL without variables */
    bool has_fixed_cost; /* its time does not depend on its inputs */
    bool is_brief;
    bool was_interrupted; /* in its latest run */
    double seconds;       /* of the last run that was timed */
    unsigned runs;
    unsigned long running_thread; /* or 0 */
    size_t finished;              /* the samples of run_stacks that succeeded */
} context_object;

typedef enum run_kind { RUN, PROFILE, CHECK } run_kind;

static void release(PyObject *object) {
    context_object *self = (context_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    tosart_context_release(self->context);
    PyMem_Free(self->journal);
    PyMem_Free(self->buffers);
    PyMem_Free(self->bytes);
    Py_XDECREF(self->forms);
    Py_XDECREF(self->recent);
    Py_XDECREF(self->program_handle);
    PyObject_Free(object);
    Py_DECREF(type);
}

static bool has_operator(const tosart_program *program, tosart_op op) {
    for (size_t i = 0; i < tosart_program_describe(program).step_count; i++)
        if (strcmp(tosart_program_step(program, i).operators, tosart_op_name(op)) == 0)
            return true;
    return false;
}

static bool set_up(context_object *self, bool has_custom_ops) {
    const tosart_program *program = self->program;
    self->input_count = tosart_program_input_count(program);
    self->count = self->input_count + tosart_program_output_count(program);
    self->buffers = PyMem_Calloc(self->count, sizeof *self->buffers);
    self->bytes = PyMem_Calloc(self->count, sizeof *self->bytes);
    if (!self->buffers || !self->bytes)
        return PyErr_NoMemory();
    for (size_t i = 0; i < self->input_count; i++)
        self->bytes[i] = tosart_program_input(program, i).bytes;
    for (size_t i = self->input_count; i < self->count; i++)
        self->bytes[i] = tosart_program_output(program, i - self->input_count).bytes;
    self->has_fixed_cost =
        !has_custom_ops && !has_operator(program, TOSART_OP_WHILE_LOOP) && !has_operator(program, TOSART_OP_COND_IF);
    if (tosart_program_variable_count(program) && !(self->journal = journal_create(program, !has_custom_ops)))
        return false;

    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_context_create(self->program, self->threads, &self->context, &error));
    return !status || raise_error(&error);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *handle, *forms;
    int threads, has_custom_ops;
    if (!PyArg_ParseTuple(arguments, "OiO!p", &handle, &threads, &PyTuple_Type, &forms, &has_custom_ops))
        return NULL;
    OWNED PyObject *object = PyType_GenericAlloc(type, 0);
    context_object *self = (context_object *)object;
    if (!self || !program_argument(handle, &self->program))
        return NULL;
    self->program_handle = Py_NewRef(handle);
    self->forms = Py_NewRef(forms);
    self->threads = threads;
    return set_up(self, has_custom_ops) ? Py_NewRef(object) : NULL;
}

static bool is_idle(const context_object *self) {
    return !self->running_thread || refuse("a model with variables cannot be used from inside one of its own runs");
}

static tosart_status call_library(context_object *self, run_kind kind, double *step_seconds, tosart_error *error) {
    const void *const *inputs = (const void *const *)self->buffers;
    void *const *outputs = self->buffers + self->input_count;
    switch (kind) {
    case PROFILE:
        memset(step_seconds, 0, tosart_program_describe(self->program).step_count * sizeof *step_seconds);
        return tosart_context_profile(self->context, inputs, outputs, step_seconds, error);
    case CHECK:
        return tosart_context_check(self->context, inputs, outputs, error);
    case RUN:
        break;
    }
    return tosart_context_run(self->context, inputs, outputs, error);
}

/* The journal is only touched with the GIL held, so a fork() on another thread finds it whole. */
static tosart_status attempt(context_object *self, run_kind kind, double *step_seconds, tosart_error *error) {
    tosart_status status = self->journal ? journal_begin(self->journal, self->context, error) : TOSART_OK;
    if (status)
        return status;
    bool is_brief = self->is_brief && kind == RUN;
    bool is_watched = !is_brief && start_watching(self->context);
    bool is_timed = !is_brief || self->runs++ % TIMED_EVERY == 0;
    double start = is_timed ? os_seconds() : 0;
    self->running_thread = PyThread_get_thread_ident();
    WITHOUT_GIL(status = call_library(self, kind, step_seconds, error));
    self->running_thread = 0;
    if (is_timed)
        self->seconds = os_seconds() - start;
    self->was_interrupted = is_watched && stop_watching();

    self->is_brief = !status && self->has_fixed_cost && self->seconds < brief_seconds;
    if (self->journal && !status)
        journal_commit(self->journal, self->buffers, self->seconds);
    tosart_status undoing =
        self->journal && status ? journal_roll_back(self->journal, self->context, error) : TOSART_OK;
    return undoing ? undoing : status;
}

/* Takes the arrays of a tuple or list for the buffers from `first` to `end`, if they have their forms. */
static bool bind(context_object *self, PyObject *arrays, size_t first, size_t end, int flags) {
    bool is_tuple = PyTuple_Check(arrays);
    if ((is_tuple ? PyTuple_Size(arrays) : PyList_Size(arrays)) != (Py_ssize_t)(end - first))
        return false;
    for (size_t i = first; i < end; i++) {
        Py_ssize_t place = (Py_ssize_t)(i - first);
        const ndarray *array =
            as_ndarray(is_tuple ? PyTuple_GetItem(arrays, place) : PyList_GetItem(arrays, place), flags);
        if (!array || !has_form(array, PyTuple_GetItem(self->forms, (Py_ssize_t)i)))
            return false;
        self->buffers[i] = array->data;
    }
    return true;
}

/* The last run's array serves again if nothing else refers to it any more. */
static PyObject *new_output(context_object *self, size_t index) {
    PyObject *form = PyTuple_GetItem(self->forms, (Py_ssize_t)(self->input_count + index));
    if (self->bytes[self->input_count + index] < MIN_RECYCLED_BYTES || !self->recent)
        return new_ndarray(form);
    PyObject *last = PyList_GetItem(self->recent, (Py_ssize_t)index);
    const ndarray *array = as_ndarray(last, NDARRAY_ROW_MAJOR | NDARRAY_WRITABLE);
    if (array && Py_REFCNT(last) == 1 && has_form(array, form))
        return Py_NewRef(last);
    PyObject *fresh = new_ndarray(form);
    if (fresh)
        PyList_SetItem(self->recent, (Py_ssize_t)index, Py_NewRef(fresh));
    return fresh;
}

/* A context that runs only once, as those of a growing cache do, keeps no array. */
static PyObject *new_outputs(context_object *self) {
    size_t count = self->count - self->input_count;
    PyObject *outputs;
    COLLECT(outputs, count, new_output(self, index));
    if (outputs && !self->recent) {
        COLLECT(self->recent, count, Py_NewRef(Py_None));
        if (!self->recent)
            Py_CLEAR(outputs);
    }
    return outputs;
}

static bool bind_outputs(context_object *self, PyObject *outputs, bool are_new, bool *overwrites_inputs) {
    if (are_new)
        return find_elements(outputs, self->count - self->input_count, self->buffers + self->input_count);
    if (!bind(self, outputs, self->input_count, self->count, NDARRAY_ROW_MAJOR | NDARRAY_WRITABLE))
        return false;
    *overwrites_inputs = !outputs_are_apart(self->buffers, self->bytes, self->input_count, self->count);
    if (!*overwrites_inputs)
        return true;
    /* The library lets outputs replace inputs, as a cache's do. But a journal reads the inputs after the run. */
    size_t first = self->input_count;
    return !self->journal && outputs_are_apart(self->buffers + first, self->bytes + first, 0, self->count - first);
}

/* After a Ctrl-C whose Python handler chooses to carry on, the run starts again, unless it may have changed its
 * inputs. One that came too late for the last run cancels this before its first step. The handler may have used this
 * very context, so the arrays are bound anew. */
static PyObject *run_arrays(context_object *self, PyObject *given, PyObject *out, run_kind kind, double *step_seconds) {
    /* The copies keep the arrays alive, whatever other threads do to the caller's lists. */
    OWNED PyObject *inputs = is_idle(self) ? PySequence_Tuple(given) : NULL;
    if (!inputs)
        return NULL;
    OWNED PyObject *outputs = out == Py_None ? new_outputs(self) : PySequence_List(out);
    if (!outputs)
        return NULL;
    tosart_error error;
    tosart_status status;
    bool overwrites_inputs = false;
    do {
        if (!bind(self, inputs, 0, self->input_count, NDARRAY_ROW_MAJOR) ||
            !bind_outputs(self, outputs, out == Py_None, &overwrites_inputs))
            return Py_NewRef(Py_None);
        status = attempt(self, kind, step_seconds, &error);
    } while (status == TOSART_CANCELLED && PyErr_CheckSignals() == 0 && !(overwrites_inputs && self->was_interrupted));
    return status ? raise_error(&error) : Py_NewRef(outputs);
}

PyObject *context_run_arrays(PyObject *context, PyObject *inputs, PyObject *out) {
    return run_arrays((context_object *)context, inputs, out, RUN, NULL);
}

static PyObject *run(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "run takes the inputs, and the outputs or None");
    return context_run_arrays(self, arguments[0], arguments[1]);
}

static PyObject *check(PyObject *self, PyObject *inputs) {
    return run_arrays((context_object *)self, inputs, Py_None, CHECK, NULL);
}

static PyObject *profile(PyObject *self, PyObject *arguments) {
    PyObject *inputs;
    void *step_seconds;
    if (!PyArg_ParseTuple(arguments, "OO&", &inputs, elements_argument, &step_seconds))
        return NULL;
    return run_arrays((context_object *)self, inputs, Py_None, PROFILE, step_seconds);
}

/* Takes the inputs and then the outputs, each holding `samples` tensors. It holds no GIL between them, and so it is
 * for programs without variables, away from the main thread. */
static PyObject *run_stacks(PyObject *object, PyObject *arguments) {
    context_object *self = (context_object *)object;
    PyObject *stacks;
    Py_ssize_t samples;
    self->finished = 0;
    if (!PyArg_ParseTuple(arguments, "On", &stacks, &samples) || !find_elements(stacks, self->count, self->buffers))
        return NULL;
    tosart_error error;
    tosart_status status;
    WITHOUT_GIL(status = tosart_context_run_batch(self->context, (size_t)samples, (const void *const *)self->buffers,
                                                  self->buffers + self->input_count, &self->finished, &error));
    return none_or_raise(status, &error);
}

static PyObject *finished(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    return PyLong_FromSize_t(((context_object *)self)->finished);
}

/* For run_stacks; the other kinds of run would start again. */
static PyObject *cancel(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    tosart_context_cancel(((context_object *)self)->context);
    return Py_NewRef(Py_None);
}

static PyObject *read_variable(PyObject *object, PyObject *arguments) {
    context_object *self = (context_object *)object;
    Py_ssize_t index;
    void *value;
    if (!is_idle(self) || !PyArg_ParseTuple(arguments, "nO&", &index, elements_argument, &value))
        return NULL;
    tosart_error error;
    return none_or_raise(tosart_context_read_variable(self->context, (size_t)index, value, &error), &error);
}

/* Takes an array for each variable, or None for its initial value. */
static PyObject *set_variables(PyObject *object, PyObject *values) {
    context_object *self = (context_object *)object;
    if (!is_idle(self))
        return NULL;
    if (self->journal)
        journal_forget(self->journal);
    tosart_error error;
    tosart_status status = tosart_context_reset_variables(self->context, &error);
    for (Py_ssize_t i = 0; !status && i < PyList_Size(values); i++) {
        PyObject *array = PyList_GetItem(values, i);
        void *value;
        if (array == Py_None)
            continue;
        if (!elements_argument(array, &value))
            return NULL;
        status = tosart_context_write_variable(self->context, (size_t)i, value, &error);
    }
    return none_or_raise(status, &error);
}

/* For the child of a fork(), where another thread's run never ends. Its context cannot even be released. */
static PyObject *abandon_run(PyObject *object, PyObject *Py_UNUSED(arguments)) {
    context_object *self = (context_object *)object;
    if (!self->running_thread || self->running_thread == PyThread_get_thread_ident())
        return Py_NewRef(Py_None);
    self->running_thread = 0;
    tosart_error error;
    tosart_status status = tosart_context_create(self->program, self->threads, &self->context, &error);
    if (!status && self->journal)
        status = journal_roll_back(self->journal, self->context, &error);
    return none_or_raise(status, &error);
}

static PyMethodDef methods[] = {
    FAST_FUNCTION(run),
    {"check", check, METH_O, NULL},
    {"set_variables", set_variables, METH_O, NULL},
    FUNCTION(profile),
    FUNCTION(run_stacks),
    FUNCTION(finished),
    FUNCTION(cancel),
    FUNCTION(read_variable),
    FUNCTION(abandon_run),
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_dealloc, release}, {Py_tp_methods, methods}, {0}};

PyType_Spec context_type = {"tosart._native.Context", sizeof(context_object), 0, Py_TPFLAGS_DEFAULT, slots};
