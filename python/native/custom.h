/* CUSTOM operators: Python functions behind the library's callbacks, and plug-ins. */
#pragma once

#include "binding.h"

/* Sets the options' custom_ops. `adapters` is a list of _custom.Adapter, which must outlive the program, and
 * `plugins` a list of what load_plugin gives. */
bool add_custom_ops(PyObject *kept, PyObject *adapters, PyObject *plugins, tosart_program_options *options);
PyObject *load_plugin(PyObject *module, PyObject *arguments);
