#include "formats/readers.h"

#include "base/numbers.h"
#include "formats/foreign.h"
#include "formats/pte/read.h"
#include "formats/tflite/read.h"
#include "formats/tosa/read/read.h"

typedef struct file_reader {
    const char *format;
    bool (*recognises)(byte_span file);
    tosart_status (*read)(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                          tosart_error *error);
} file_reader;

/* TOSA is last, as its files need not carry an identifier. */
static const file_reader readers[] = {
    {"tflite", tflite_recognises, tflite_read},
    {"pte", pte_recognises, pte_read},
    {"tosa", tosa_recognises, tosa_read},
};

tosart_status read_model_file(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                              tosart_error *error) {
    for (int i = 0; i < COUNT_OF(readers); i++)
        if (readers[i].recognises(file)) {
            source->format = readers[i].format;
            return readers[i].read(file, options, graph, source, error);
        }
    return refuse_foreign_file(file, error);
}
