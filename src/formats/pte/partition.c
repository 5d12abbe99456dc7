/* Reads a TOSA partition into the method's graph, and joins it to the values round it.
 *
 * A partition is handed its tensors' memory as it is, so its axes are in each tensor's dim order. */
#include <string.h>

#include "formats/pte/method.h"
#include "formats/tosa/read/read.h"

/* The blocks and tensors of the graph from these on are the partition's. */
typedef struct partition {
    ir_block *entry;
    int first_block, first_tensor;
    int tensor_count;
    ir_tensor **arguments; /* by id, from first_tensor: what stands for each of the entry block's inputs */
} partition;

static tosart_status read_partition(pte_method *method, fb_table delegate, partition *part) {
    ir_graph *graph = method->graph;
    byte_span bytes = {0};
    TRY(pte_partition_bytes(method, delegate, &bytes));
    if (!tosa_recognises(bytes))
        return fail(method->error, TOSART_INVALID_FILE, "is not a TOSA graph");
    ir_block *whole = graph->main;
    const char *version = graph->version;
    *part = (partition){.first_block = graph->blocks.count, .first_tensor = graph->tensors.count};
    graph->main = NULL;
    TRY(tosa_read(bytes, &(tosart_load_options){0}, graph, &(model_source){0}, method->error));
    if (graph->is_lifted)
        return fail(method->error, TOSART_UNSUPPORTED,
                    "is TOSA %s, from an ExecuTorch that recorded no layouts; export the model again", graph->version);
    part->entry = graph->main;
    part->tensor_count = graph->tensors.count - part->first_tensor;
    part->arguments = NEW_ARRAY(&graph->memory, ir_tensor *, part->tensor_count);
    graph->main = whole;
    if (strcmp(version, graph->version) > 0)
        graph->version = version;
    return TOSART_OK;
}

static int next_long_axis(const ir_tensor *tensor, int axis) {
    while (axis < tensor->rank && tensor->dims[axis] == 1)
        axis++;
    return axis;
}

/* The exporter is free with axes of size 1: they have no one dim order, and a scalar may be given one. */
static bool lies_alike(const ir_tensor *a, const ir_tensor *b) {
    if (a->type != b->type)
        return false;
    if (!ir_is_static(a) || !ir_is_static(b))
        return a->rank == b->rank;
    int i = next_long_axis(a, 0), j = next_long_axis(b, 0);
    while (i < a->rank && j < b->rank && a->dims[i] == b->dims[j]) {
        i = next_long_axis(a, i + 1);
        j = next_long_axis(b, j + 1);
    }
    return i == a->rank && j == b->rank;
}

static tosart_status fit(pte_method *method, ir_tensor **tensor, const ir_tensor *wanted) {
    if (!lies_alike(*tensor, wanted))
        return fail(method->error, TOSART_INVALID_FILE, "'%s' is %s, where %s is expected", (*tensor)->name,
                    ir_spell(*tensor).text, ir_spell(wanted).text);
    if (ir_is_static(*tensor) && ir_is_static(wanted))
        *tensor = pte_reshape(method, *tensor, wanted->rank, wanted->dims);
    return TOSART_OK;
}

static tosart_status pass_argument(pte_method *method, partition *part, int32_t value, const ir_tensor *input) {
    pte_declared declared;
    ir_tensor *tensor = NULL;
    TRY(pte_declare(method, value, &declared));
    TRY(pte_use(method, value, &tensor));
    tensor = pte_to_memory_order(method, tensor, &declared);
    TRY(fit(method, &tensor, input));
    part->arguments[input->id - part->first_tensor] = tensor;
    return TOSART_OK;
}

static tosart_status take_result(pte_method *method, int32_t value, ir_tensor *tensor) {
    pte_declared declared;
    TRY(pte_declare(method, value, &declared));
    TRY(fit(method, &tensor,
            &(ir_tensor){.type = declared.type, .rank = declared.rank, .dims = declared.dims_in_memory}));
    method->tensors[value] = pte_from_memory_order(method, tensor, &declared);
    return TOSART_OK;
}

static ir_tensor *argument_for(const partition *part, const ir_tensor *tensor) {
    return part->arguments[tensor->id - part->first_tensor];
}

static void substitute(const partition *part, ir_tensors tensors) {
    for (int i = 0; i < tensors.count; i++)
        if (argument_for(part, tensors.at[i]))
            tensors.at[i] = argument_for(part, tensors.at[i]);
}

/* Tensors keep their names, unless an earlier partition has taken them. */
static void rename_tensors(pte_method *method, const partition *part) {
    name_map variables = {0};
    for (int i = 0; i < part->tensor_count; i++) {
        ir_tensor *tensor = method->graph->tensors.at[part->first_tensor + i];
        if (argument_for(part, tensor))
            continue;
        tensor->name = pte_unique_name(method, &method->tensor_names, tensor->name);
        if (!tensor->is_variable)
            continue;
        const char *name = names_find(&variables, tensor->variable_name);
        if (!name)
            name = pte_unique_name(method, &method->variable_names, tensor->variable_name);
        names_put(&method->graph->memory, &variables, tensor->variable_name, (void *)name);
        tensor->variable_name = name;
    }
}

/* The entry block's contents move to the method's. Each of the other blocks becomes a region of its own. */
static void merge_blocks(ir_graph *graph, const partition *part) {
    int block_count = graph->blocks.count;
    graph->blocks.count = part->first_block;
    for (int id = part->first_block; id < block_count; id++) {
        ir_block *block = graph->blocks.at[id];
        for (int i = 0; i < block->nodes.count; i++)
            substitute(part, block->nodes.at[i]->inputs);
        substitute(part, block->outputs);
        if (block == part->entry)
            continue;
        block->id = graph->blocks.count;
        block->name = block->region = arena_printf(&graph->memory, "block_%d", block->id);
        PUSH(&graph->memory, graph->blocks, block);
    }
    const ir_block *entry = part->entry;
    for (int i = 0; i < entry->tensors.count; i++)
        if (!argument_for(part, entry->tensors.at[i]))
            PUSH(&graph->memory, graph->main->tensors, entry->tensors.at[i]);
    for (int i = 0; i < entry->nodes.count; i++)
        PUSH(&graph->memory, graph->main->nodes, entry->nodes.at[i]);
}

tosart_status pte_inline_partition(pte_method *method, pte_call call) {
    partition part = {0};
    TRY(read_partition(method, call.target, &part));
    ir_tensors inputs = part.entry->inputs, outputs = part.entry->outputs;
    if (call.arguments.count != inputs.count + outputs.count)
        return fail(method->error, TOSART_INVALID_FILE, "has %d inputs and %d outputs, and is called with %d arguments",
                    inputs.count, outputs.count, call.arguments.count);
    for (int i = 0; i < inputs.count; i++)
        TRY(pass_argument(method, &part, fb_int32_at(call.arguments, i), inputs.at[i]));
    rename_tensors(method, &part);
    merge_blocks(method->graph, &part);
    for (int i = 0; i < outputs.count; i++)
        TRY(take_result(method, fb_int32_at(call.arguments, inputs.count + i), outputs.at[i]));
    return TOSART_OK;
}
