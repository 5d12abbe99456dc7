/* The class Context. */
#pragma once

#include "binding.h"

extern PyType_Spec context_type;

/* Context.run. Gives the list of outputs; or None, having done nothing, unless all the arrays can be used as they are.
 * `out` is a sequence of arrays, or None for new ones. */
PyObject *context_run_arrays(PyObject *context, PyObject *inputs, PyObject *out);
