/* Reading a .tflite file, which lowers it to TOSA. docs/tflite.md describes the result. */
#pragma once

#include "formats/readers.h"

bool tflite_recognises(byte_span file);
/* Where the file cannot be lowered until more is known, such as its inputs' shapes, `graph` gets only its inputs and
 * outputs, and source->lower_again always makes another. */
tosart_status tflite_read(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                          tosart_error *error);
