/* A file's signatures, and the names by which users know its tensors. */
#include <string.h>

#include "base/text.h"
#include "formats/tflite/file.h"
#include "formats/tflite/schema.h"

static const tosart_signature_tensor *read_tensor_maps(const tfl_source *source, fb_table signature, int slot,
                                                       size_t *count) {
    fb_vector tables = fb_vector_of(signature, slot, 4);
    tosart_signature_tensor *tensors = NEW_ARRAY(source->memory, tosart_signature_tensor, tables.count);
    for (int i = 0; i < tables.count; i++) {
        fb_table table = fb_table_at(tables, i);
        tensors[i].name = tfl_read_text(source, table, TENSOR_MAP_NAME);
        tensors[i].index = fb_scalar(table, TENSOR_MAP_INDEX, 4, 0);
    }
    *count = (size_t)tables.count;
    return tensors;
}

static tosart_status refuse_name(const tfl_source *source, const char *name) {
    const tfl_file *file = source->file;
    text_buffer known = {.memory = source->memory};
    for (int i = 0; i < file->signature_count; i++)
        text_add(&known, "%s'%s'", i ? ", " : "", file->signatures[i].name);
    return fail(source->error, TOSART_INVALID_ARGUMENT, "has no signature '%s': it has %s", name,
                known.text ? known.text : "none");
}

tosart_status tfl_read_signatures(const tfl_source *source, fb_vector tables, const char *name,
                                  const tosart_signature **chosen) {
    tfl_file *file = source->file;
    file->signature_count = tables.count;
    file->signatures = NEW_ARRAY(source->memory, tosart_signature, tables.count);
    *chosen = NULL;
    for (int i = 0; i < tables.count; i++) {
        fb_table table = fb_table_at(tables, i);
        tosart_signature *signature = &file->signatures[i];
        signature->name = tfl_read_text(source, table, SIGNATURE_KEY);
        signature->subgraph = fb_scalar(table, SIGNATURE_SUBGRAPH, 4, 0);
        signature->inputs = read_tensor_maps(source, table, SIGNATURE_INPUTS, &signature->input_count);
        signature->outputs = read_tensor_maps(source, table, SIGNATURE_OUTPUTS, &signature->output_count);
        if (name && !*chosen && !strcmp(name, signature->name))
            *chosen = signature;
    }
    return name && !*chosen ? refuse_name(source, name) : TOSART_OK;
}

/* Does nothing if the tensor has a name, or the name is empty or another's. */
static void offer_name(const tfl_source *source, tfl_declared *tensor, const char *name) {
    if (tensor->shown.info.name || !*name || names_find(&source->file->names, name))
        return;
    names_put(source->memory, &source->file->names, name, tensor);
    tensor->shown.info.name = tensor->held.name = name;
}

static tosart_status offer_signature_names(const tfl_source *source, const tosart_signature_tensor *tensors,
                                           size_t count) {
    const tfl_subgraph *entry = source->file->entry;
    for (size_t i = 0; i < count; i++) {
        if (tensors[i].index >= (size_t)entry->tensor_count)
            return fail(source->error, TOSART_INVALID_FILE,
                        "is damaged: its signature names tensor %zu of a subgraph that has %d", tensors[i].index,
                        entry->tensor_count);
        offer_name(source, &entry->tensors[tensors[i].index], tensors[i].name);
    }
    return TOSART_OK;
}

static void offer_own_names(const tfl_source *source, tfl_indices indices) {
    for (int i = 0; i < indices.count; i++) {
        tfl_declared *tensor = &source->file->entry->tensors[indices.at[i]];
        offer_name(source, tensor, tensor->shown.file_name);
    }
}

tosart_status tfl_name_tensors(const tfl_source *source, const tosart_signature *signature) {
    const tfl_subgraph *entry = source->file->entry;
    if (signature) {
        TRY(offer_signature_names(source, signature->inputs, signature->input_count));
        TRY(offer_signature_names(source, signature->outputs, signature->output_count));
    }
    offer_own_names(source, entry->inputs);
    offer_own_names(source, entry->outputs);
    for (int i = 0; i < entry->tensor_count; i++)
        offer_name(source, &entry->tensors[i], entry->tensors[i].shown.file_name);
    for (int i = 0; i < entry->tensor_count; i++) {
        tfl_declared *tensor = &entry->tensors[i];
        const char *name = *tensor->shown.file_name ? tensor->shown.file_name : "tensor";
        while (!tensor->shown.info.name) {
            name = arena_printf(source->memory, "%s_%d", name, i);
            offer_name(source, tensor, name);
        }
    }
    return TOSART_OK;
}
