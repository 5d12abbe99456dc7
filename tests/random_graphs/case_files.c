/* A trial as files, for the command or for Arm's model. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tosart/graph.h>

#include "random_graphs/trial.h"

static void write_file(const char *path, const byte_span *pieces, int count) {
    tosart_error error;
    if (file_replace(path, pieces, count, &error))
        errx(EXIT_FAILURE, "%s: %s", path, error.message);
}

static void write_array(arena *memory, const char *path, const ir_tensor *tensor, const void *data) {
    enum { HEADER_BYTES = 128, PREFIX_BYTES = 10 };
    static const char *const types[] = {
        [TOSART_BOOL] = "|b1",  [TOSART_INT4] = "|i1",    [TOSART_INT8] = "|i1",   [TOSART_INT16] = "<i2",
        [TOSART_INT32] = "<i4", [TOSART_INT48] = "<i8",   [TOSART_FP32] = "<f4",   [TOSART_FP16] = "<f2",
        [TOSART_BF16] = "<V2",  [TOSART_FP8E4M3] = "<V1", [TOSART_FP8E5M2] = "|u1"};
    char *text = arena_printf(memory, "{'descr': '%s', 'fortran_order': False, 'shape': (", types[tensor->type]);
    for (int axis = 0; axis < tensor->rank; axis++)
        text = arena_printf(memory, "%s%lld,", text, (long long)tensor->dims[axis]);
    text = arena_printf(memory, "\x93NUMPY\1%c%c%c%-*s\n", 0, HEADER_BYTES - PREFIX_BYTES, 0,
                        HEADER_BYTES - PREFIX_BYTES - 1, arena_printf(memory, "%s), }", text));
    write_file(path, (byte_span[]){{(uint8_t *)text, HEADER_BYTES}, {data, (size_t)ir_bytes(tensor)}}, 2);
}

/* Returns a JSON list with the name, type and error bound of each tensor. */
static const char *write_arrays(trial *t, const char *stem, const ir_tensors *tensors) {
    arena *memory = &t->g.graph->memory;
    const char *list = "";
    for (int i = 0; i < tensors->count; i++) {
        const ir_tensor *tensor = tensors->at[i];
        const known_value *value = oracle_value(&t->expected, tensor);
        write_array(memory, arena_printf(memory, "%s-%d.npy", stem, i), tensor, value->data);
        list = arena_printf(memory, "%s%s[\"%s\", \"%s\", %.17g]", list, i ? ", " : "", tensor->name,
                            tosart_type_name(tensor->type), value->error);
    }
    return arena_printf(memory, "[%s]", list);
}

void write_case(trial *t, const char *parent, bool upgrade) {
    arena *memory = &t->g.graph->memory;
    const ir_block *entry = t->g.graph->main;
    const char *folder = arena_printf(memory, "%s/%ld", parent, t->seed);
    mkdir(parent, 0777);
    mkdir(folder, 0777);
    tosart_error error;
    if (tosart_model_save_file(t->g.model, arena_printf(memory, "%s/model.tosa", folder),
                               &(tosart_save_options){.upgrade = upgrade}, &error))
        errx(EXIT_FAILURE, "seed %ld: %s", t->seed, error.message);
    const char *inputs = write_arrays(t, arena_printf(memory, "%s/input", folder), &entry->inputs);
    const char *outputs = write_arrays(t, arena_printf(memory, "%s/expected", folder), &entry->outputs);
    char *json = arena_printf(memory, "{\"valid\": %s, \"inputs\": %s, \"outputs\": %s}\n",
                              t->verdict == STABLE ? "true" : "false", inputs, outputs);
    write_file(arena_printf(memory, "%s/case.json", folder), &(byte_span){(uint8_t *)json, strlen(json)}, 1);
}
