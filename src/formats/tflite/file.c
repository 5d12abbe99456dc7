/* Reads the subgraphs that a run can reach, and finds a row for each of their operators. */
#include "formats/tflite/file.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "formats/tflite/schema.h"

typedef struct operator_code {
    const char *name; /* NULL until an operator uses the code */
    const tfl_operator *row;
    int version;
} operator_code;

typedef struct loader {
    tfl_source source;
    fb_vector subgraph_tables, code_tables;
    operator_code *codes;
    LIST(int) needed; /* subgraphs, in the order in which they were met */
    name_map unknown_names;
    text_buffer unknown, unknown_custom; /* the operators that have no row */
} loader;

const char *tfl_read_text(const tfl_source *source, fb_table table, int slot) {
    fb_vector text = fb_string(table, slot) ? fb_vector_of(table, slot, 1) : (fb_vector){0};
    char *copy = arena_alloc(source->memory, 1, (size_t)text.count + 1);
    return text.count ? memcpy(copy, text.data, (size_t)text.count) : copy;
}

tosart_status tfl_read_appended(const tfl_source *source, fb_table table, int offset_slot, int size_slot,
                                byte_span *bytes) {
    enum { PLACEHOLDER_OFFSET = 1 };
    byte_span file = source->file->bytes;
    uint64_t offset = fb_scalar(table, offset_slot, 8, 0), size = fb_scalar(table, size_slot, 8, 0);
    if (offset <= PLACEHOLDER_OFFSET)
        return TOSART_OK;
    if (offset > file.size || size > file.size - offset)
        return fail(source->error, TOSART_INVALID_FILE,
                    "is damaged or cut short: %" PRIu64 " bytes at byte %" PRIu64 " lie past its end, at %zu", size,
                    offset, file.size);
    *bytes = (byte_span){file.data + offset, size};
    return TOSART_OK;
}

/* Files for an accelerator keep its commands in one CUSTOM operator. */
static tosart_status refuse_compiled(const char *custom_name, tosart_error *error) {
    if (!strcmp(custom_name, "ethos-u"))
        return fail(error, TOSART_UNSUPPORTED,
                    "was compiled by Vela, and holds commands for an Ethos-U in place of its operators; "
                    "use the file that was given to Vela");
    if (!strcmp(custom_name, "edgetpu-custom-op"))
        return fail(error, TOSART_UNSUPPORTED,
                    "was compiled for the Edge TPU, and holds its commands in place of operators; "
                    "use the file that was given to edgetpu_compiler");
    return TOSART_OK;
}

static tosart_status read_code(loader *load, fb_table table, operator_code *code) {
    tfl_source *source = &load->source;
    /* Numbers below 127 may stand in the older, one-byte field alone. */
    int32_t number =
        (int32_t)max64((int8_t)fb_scalar(table, CODE_SHORT_BUILTIN, 1, 0), fb_int32(table, CODE_BUILTIN, 0));
    bool is_custom = number == BUILTIN_CUSTOM;
    const char *name = is_custom ? tfl_read_text(source, table, CODE_CUSTOM) : tfl_builtin_name(number);
    code->name = name ? name : arena_printf(source->memory, "builtin number %d", number);
    code->version = fb_int32(table, CODE_VERSION, 1);
    code->row = tfl_find_operator(code->name, is_custom);
    source->file->has_custom_ops |= is_custom;
    if (code->row)
        return TOSART_OK;
    text_buffer *list = is_custom ? &load->unknown_custom : &load->unknown;
    if (!names_put(source->memory, &load->unknown_names, code->name, code) || !list->text)
        text_add(list, "%s%s", list->text ? ", " : "", code->name);
    if (!is_custom)
        return TOSART_OK;
    code->row = &tfl_plugin_operator;
    return refuse_compiled(code->name, source->error);
}

static tosart_status read_indices(const tfl_source *source, const tfl_subgraph *subgraph, fb_table table, int slot,
                                  int least, tfl_indices *indices) {
    fb_vector stored = fb_vector_of(table, slot, 4);
    *indices = (tfl_indices){arena_copy(source->memory, stored.data, 4 * (size_t)stored.count), stored.count};
    for (int i = 0; i < indices->count; i++)
        if (indices->at[i] < least || indices->at[i] >= subgraph->tensor_count)
            return fail(source->error, TOSART_INVALID_FILE, "is damaged: it names tensor %d of a subgraph that has %d",
                        indices->at[i], subgraph->tensor_count);
    return TOSART_OK;
}

static tosart_status need_subgraph(loader *load, int64_t index) {
    tfl_file *file = load->source.file;
    if (index < 0 || index >= file->subgraph_count)
        return fail(load->source.error, TOSART_INVALID_FILE, "is damaged: it names subgraph %" PRId64 " and has %d",
                    index, file->subgraph_count);
    if (!file->subgraphs[index].is_needed)
        PUSH(load->source.memory, load->needed, (int)index);
    file->subgraphs[index].is_needed = true;
    return TOSART_OK;
}

static tosart_status read_call(loader *load, const tfl_subgraph *subgraph, fb_table table, tfl_call *call) {
    enum { ABSENT = -1 };
    tfl_source *source = &load->source;
    uint32_t index = (uint32_t)fb_int32(table, OPERATOR_CODE, 0);
    if (index >= (uint32_t)load->code_tables.count)
        return fail(source->error, TOSART_INVALID_FILE, "is damaged: it names operator code %u and has %d", index,
                    load->code_tables.count);
    operator_code *code = &load->codes[index];
    if (!code->name)
        TRY(read_code(load, fb_table_at(load->code_tables, (int)index), code));
    fb_vector custom = fb_vector_of(table, OPERATOR_CUSTOM_OPTIONS, 1);
    *call = (tfl_call){
        .row = code->row,
        .name = code->name,
        .version = code->version,
        .options = fb_child(table, fb_has(table, OPERATOR_OPTIONS) ? OPERATOR_OPTIONS : OPERATOR_MORE_OPTIONS),
        .custom_options = {custom.data, (size_t)custom.count},
    };
    TRY(tfl_read_appended(source, table, OPERATOR_LARGE_OPTIONS_OFFSET, OPERATOR_LARGE_OPTIONS_SIZE,
                          &call->custom_options));
    TRY(read_indices(source, subgraph, table, OPERATOR_INPUTS, ABSENT, &call->inputs));
    TRY(read_indices(source, subgraph, table, OPERATOR_OUTPUTS, 0, &call->outputs));
    TRY(read_indices(source, subgraph, table, OPERATOR_INTERMEDIATES, ABSENT, &call->intermediates));
    unsigned slots = call->row ? call->row->subgraph_options : 0;
    for (int slot = 0; slots >> slot; slot++)
        if (slots >> slot & 1)
            TRY(need_subgraph(load, fb_int32(call->options, slot, 0)));
    return TOSART_OK;
}

static void mark_rounded(tfl_subgraph *subgraph, tfl_indices indices) {
    for (int i = 0; i < indices.count; i++)
        if (indices.at[i] >= 0)
            subgraph->tensors[indices.at[i]].held.is_rounded_later = true;
}

/* What goes into a variable or another subgraph is not followed there, and counts as rounded. */
static void find_rounded_tensors(tfl_subgraph *subgraph, bool is_entry) {
    if (!is_entry)
        mark_rounded(subgraph, subgraph->outputs);
    for (int i = subgraph->call_count - 1; i >= 0; i--) {
        const tfl_call *call = &subgraph->calls[i];
        bool rounds = call->row->rounds || call->row->takes_resources;
        for (int j = 0; j < call->outputs.count; j++)
            rounds |= subgraph->tensors[call->outputs.at[j]].held.is_rounded_later;
        if (rounds)
            mark_rounded(subgraph, call->inputs);
    }
}

static tosart_status read_subgraph(loader *load, int index) {
    tfl_source *source = &load->source;
    tfl_subgraph *subgraph = &source->file->subgraphs[index];
    fb_table table = fb_table_at(load->subgraph_tables, index);
    fb_vector tensors = fb_vector_of(table, SUBGRAPH_TENSORS, 4), calls = fb_vector_of(table, SUBGRAPH_OPERATORS, 4);
    if (calls.count > source->limits->max_operators)
        return fail(source->error, TOSART_LIMIT, "has more operators than the limit of %" PRId64 " (max_operators)",
                    source->limits->max_operators);
    subgraph->tensor_count = tensors.count;
    subgraph->tensors = NEW_ARRAY(source->memory, tfl_declared, tensors.count);
    subgraph->call_count = calls.count;
    subgraph->calls = NEW_ARRAY(source->memory, tfl_call, calls.count);
    TRY(read_indices(source, subgraph, table, SUBGRAPH_INPUTS, 0, &subgraph->inputs));
    TRY(read_indices(source, subgraph, table, SUBGRAPH_OUTPUTS, 0, &subgraph->outputs));
    for (int i = 0; i < calls.count && !table.reader->damage; i++)
        TRY(read_call(load, subgraph, fb_table_at(calls, i), &subgraph->calls[i]));
    for (int i = 0; i < tensors.count && !table.reader->damage; i++) {
        subgraph->tensors[i] = (tfl_declared){.subgraph = index, .index = i};
        TRY(tfl_read_tensor(source, fb_table_at(tensors, i), &subgraph->tensors[i]));
    }
    return fb_status(table.reader, source->error);
}

static void open_input_shapes(const tfl_subgraph *entry) {
    for (int i = 0; i < entry->inputs.count; i++) {
        const tosart_file_tensor *input = &entry->tensors[entry->inputs.at[i]].shown;
        for (int axis = 0; axis < input->info.rank; axis++)
            ((int64_t *)input->signature_dims)[axis] = -1;
    }
}

static tosart_status read_model(loader *load, const tosart_load_options *options) {
    tfl_source *source = &load->source;
    tfl_file *file = source->file;
    fb_table root = fb_root(&file->reader);
    int32_t version = fb_int32(root, MODEL_VERSION, 0);
    if (version != TFLITE_VERSION)
        return fail(source->error, TOSART_UNSUPPORTED, "has version %d of TensorFlow Lite's schema, not %d", version,
                    TFLITE_VERSION);
    source->buffers = fb_vector_of(root, MODEL_BUFFERS, 4);
    load->code_tables = fb_vector_of(root, MODEL_OPERATOR_CODES, 4);
    load->codes = NEW_ARRAY(source->memory, operator_code, load->code_tables.count);
    load->subgraph_tables = fb_vector_of(root, MODEL_SUBGRAPHS, 4);
    file->subgraph_count = load->subgraph_tables.count;
    file->subgraphs = NEW_ARRAY(source->memory, tfl_subgraph, file->subgraph_count);

    const tosart_signature *signature;
    TRY(tfl_read_signatures(source, fb_vector_of(root, MODEL_SIGNATURES, 4), options->signature, &signature));
    TRY(need_subgraph(load, signature ? (int64_t)signature->subgraph : 0));
    file->entry = &file->subgraphs[load->needed.at[0]];
    for (int i = 0; i < load->needed.count; i++)
        TRY(read_subgraph(load, load->needed.at[i]));
    if (load->unknown.text && load->unknown_custom.text)
        text_add(&load->unknown, "; and CUSTOM ones that must be registered: %s", load->unknown_custom.text);
    if (load->unknown.text)
        return fail(source->error, TOSART_UNSUPPORTED, "needs operators that are not supported: %s",
                    load->unknown.text);
    for (int i = 0; i < load->needed.count; i++)
        find_rounded_tensors(&file->subgraphs[load->needed.at[i]], i == 0);
    if (options->resizable)
        open_input_shapes(file->entry);
    return tfl_name_tensors(source, signature);
}

tosart_status tfl_read_file(ir_graph *graph, byte_span bytes, const tosart_load_options *options, tfl_file **file,
                            tosart_error *error) {
    *file = NEW(&graph->memory, tfl_file);
    **file = (tfl_file){.bytes = bytes, .reader = fb_open(bytes.data, bytes.size)};
    loader load = {.source = {*file, &graph->memory, &graph->limits, .error = error},
                   .unknown = {.memory = &graph->memory},
                   .unknown_custom = {.memory = &graph->memory}};
    tosart_status status = read_model(&load, options);
    /* Damage reads as absence, which may have caused another complaint first. */
    TRY(fb_status(&(*file)->reader, error));
    return status;
}
