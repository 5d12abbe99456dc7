/* Reading an ExecuTorch program into the one IR: its TOSA partitions, and the quantize and dequantize calls round them.
 */
#pragma once

#include "formats/readers.h"

bool pte_recognises(byte_span file);

/* As read_model_file, for a file that is recognised. */
tosart_status pte_read(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                       tosart_error *error);
