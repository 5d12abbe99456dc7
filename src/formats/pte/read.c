/* Chooses a method of the program, and turns its instructions into one graph. */
#include "formats/pte/read.h"

#include <string.h>

#include "base/numbers.h"
#include "formats/pte/method.h"

typedef tosart_status (*call_reader)(pte_method *method, pte_call call);

typedef struct instruction {
    const char *name; /* of its operator or back end */
    call_reader read; /* NULL if only ExecuTorch can run it */
    pte_call call;
} instruction;

typedef LIST(instruction) instruction_list;

static const struct {
    const char *name;
    call_reader read;
} operators[] = {
    {"quantized_decomposed::quantize_per_tensor", pte_quantize},
    {"quantized_decomposed::dequantize_per_tensor", pte_dequantize},
    {"dim_order_ops::_to_dim_order_copy", pte_copy},
    {"dim_order_ops::_clone_dim_order", pte_copy},
};

static const struct {
    const char *backend, *what;
} compiled_backends[] = {
    {"EthosUBackend", "an Ethos-U program, whose TOSA graphs Vela has compiled to commands for the NPU"},
    {"VgfBackend", "a VGF program, whose TOSA graphs have been converted to SPIR-V for Vulkan"},
};

bool pte_recognises(byte_span file) {
    return fb_has_identifier(file.data, file.size, PTE_IDENTIFIER);
}

/* A list for a message. It names each thing once, and only the first few. */
typedef struct name_list {
    name_map seen;
    const char *text;
} name_list;

static void add_name(arena *memory, name_list *list, const char *name) {
    enum { MOST_NAMES = 10, LONGEST_NAME = 60 };
    if (list->seen.count > MOST_NAMES || names_put(memory, &list->seen, name, list))
        return;
    const char *shown = list->seen.count > MOST_NAMES ? "..." : name;
    list->text =
        arena_printf(memory, "%s%s%.*s", list->text ? list->text : "", list->text ? ", " : "", LONGEST_NAME, shown);
}

static tosart_status choose_method(pte_method *method, const char *wanted) {
    fb_vector tables = fb_vector_of(method->program, PTE_PROGRAM_METHODS, 4);
    TRY(pte_table_at(method, tables, 0, "method", &method->table));
    name_list names = {0};
    for (int i = 0; i < tables.count; i++) {
        fb_table table = fb_table_at(tables, i);
        const char *name = pte_text(table, PTE_METHOD_NAME);
        if (!strcmp(name, wanted ? wanted : "forward")) {
            method->table = table;
            return TOSART_OK;
        }
        add_name(&method->graph->memory, &names, name);
    }
    if (wanted)
        return fail(method->error, TOSART_INVALID_ARGUMENT, "has no method '%s'; it has %s", wanted, names.text);
    return TOSART_OK;
}

static tosart_status decode_kernel_call(pte_method *method, int32_t index, instruction *decoded) {
    fb_table *target = &decoded->call.target;
    TRY(pte_table_at(method, fb_vector_of(method->table, PTE_METHOD_OPERATORS, 4), index, "operator", target));
    decoded->name = pte_text(*target, PTE_OPERATOR_NAME);
    /* The other overloads take their scales from tensors. */
    bool is_plain = !strcmp(pte_text(*target, PTE_OPERATOR_OVERLOAD), "out");
    for (int i = 0; is_plain && i < COUNT_OF(operators); i++)
        if (!strcmp(decoded->name, operators[i].name))
            decoded->read = operators[i].read;
    return TOSART_OK;
}

static tosart_status decode_delegate_call(pte_method *method, fb_vector delegates, int32_t index,
                                          instruction *decoded) {
    TRY(pte_table_at(method, delegates, index, "delegate", &decoded->call.target));
    decoded->name = pte_text(decoded->call.target, PTE_DELEGATE_BACKEND);
    if (!strcmp(decoded->name, "TOSABackend"))
        decoded->read = pte_inline_partition;
    for (int i = 0; i < COUNT_OF(compiled_backends); i++)
        if (!strcmp(decoded->name, compiled_backends[i].backend))
            return fail(method->error, TOSART_UNSUPPORTED,
                        "it is %s; lower the same quantized module with TOSAPartitioner to run it here",
                        compiled_backends[i].what);
    return TOSART_OK;
}

static tosart_status decode_chain(pte_method *method, fb_table chain, instruction_list *list) {
    fb_vector tables = fb_vector_of(chain, PTE_CHAIN_INSTRUCTIONS, 4);
    fb_vector delegates = fb_vector_of(method->table, PTE_METHOD_DELEGATES, 4);
    for (int i = 0; i < tables.count; i++) {
        fb_table holder = fb_table_at(tables, i), table = fb_child(holder, PTE_UNION_TABLE);
        uint64_t kind = fb_scalar(holder, PTE_UNION_KIND, 1, 0);
        instruction decoded = {.name = "control flow"};
        if (kind == PTE_FREE)
            continue;
        if (kind == PTE_KERNEL_CALL)
            TRY(decode_kernel_call(method, fb_int32(table, PTE_CALL_TARGET, 0), &decoded));
        else if (kind == PTE_DELEGATE_CALL)
            TRY(decode_delegate_call(method, delegates, fb_int32(table, PTE_CALL_TARGET, 0), &decoded));
        else if (kind != PTE_MOVE && kind != PTE_JUMP)
            return fail(method->error, TOSART_INVALID_FILE, "instruction %d is of no known kind", i);
        if (decoded.read)
            decoded.call.arguments = fb_vector_of(table, PTE_CALL_ARGUMENTS, 4);
        PUSH(&method->graph->memory, *list, decoded);
    }
    return TOSART_OK;
}

static tosart_status refuse_other_operators(pte_method *method, instruction_list list) {
    name_list others = {0};
    bool has_partition = false;
    for (int i = 0; i < list.count; i++) {
        has_partition |= list.at[i].read == pte_inline_partition;
        if (!list.at[i].read)
            add_name(&method->graph->memory, &others, list.at[i].name);
    }
    if (!others.text)
        return TOSART_OK;
    if (!has_partition)
        return fail(method->error, TOSART_UNSUPPORTED,
                    "has no TOSA partition, and needs %s; export the model with tosart.torch.convert, or lower it with "
                    "TOSAPartitioner",
                    others.text);
    return fail(method->error, TOSART_UNSUPPORTED, "needs %s outside its TOSA partitions; " PTE_USE_THE_DELEGATE,
                others.text);
}

/* An input that is no tensor was fixed by the export. */
static tosart_status declare_inputs(pte_method *method) {
    ir_graph *graph = method->graph;
    fb_vector values = fb_vector_of(method->table, PTE_METHOD_INPUTS, 4);
    for (int i = 0; i < values.count; i++) {
        int32_t value = fb_int32_at(values, i);
        pte_value_kind kind = pte_kind_of(method, value);
        if (kind && kind != PTE_TENSOR)
            continue;
        pte_declared declared;
        TRY(pte_declare(method, value, &declared));
        const char *name = arena_printf(&graph->memory, "input_%d", graph->main->inputs.count);
        name = pte_unique_name(method, &method->tensor_names, name);
        ir_tensor *input = ir_add_tensor(graph, graph->main, name, declared.type, declared.rank, declared.dims);
        input->is_unsigned = declared.is_unsigned;
        method->tensors[value] = input;
        PUSH(&graph->memory, graph->main->inputs, input);
    }
    return TOSART_OK;
}

static tosart_status declare_outputs(pte_method *method) {
    ir_graph *graph = method->graph;
    fb_vector values = fb_vector_of(method->table, PTE_METHOD_OUTPUTS, 4);
    for (int i = 0; i < values.count; i++) {
        int32_t value = fb_int32_at(values, i);
        if (pte_kind_of(method, value) == PTE_NONE)
            continue;
        pte_declared declared;
        ir_tensor *tensor = NULL;
        TRY(within(method->error, pte_declare(method, value, &declared), "output %d", i));
        TRY(within(method->error, pte_use(method, value, &tensor), "output %d", i));
        ir_tensor *output = pte_unary(method, TOSART_OP_IDENTITY, tensor, tensor->type);
        const char *name = arena_printf(&graph->memory, "output_%d", graph->main->outputs.count);
        output->name = pte_unique_name(method, &method->tensor_names, name);
        output->quantization = tensor->quantization;
        output->is_unsigned = declared.is_unsigned;
        PUSH(&graph->memory, graph->main->outputs, output);
    }
    return TOSART_OK;
}

static tosart_status read_method(pte_method *method, const char *name) {
    ir_graph *graph = method->graph;
    method->program = fb_root(&method->reader);
    TRY(choose_method(method, name));
    instruction_list list = {0};
    fb_vector chains = fb_vector_of(method->table, PTE_METHOD_CHAINS, 4);
    for (int i = 0; i < chains.count; i++)
        TRY(decode_chain(method, fb_table_at(chains, i), &list));
    TRY(refuse_other_operators(method, list));

    method->value_tables = fb_vector_of(method->table, PTE_METHOD_VALUES, 4);
    method->tensors = NEW_ARRAY(&graph->memory, ir_tensor *, method->value_tables.count);
    graph->main = ir_add_block(graph, "main", "main");
    TRY(declare_inputs(method));
    for (int i = 0; i < list.count; i++) {
        TRY(within(method->error, list.at[i].read(method, list.at[i].call), "call %d, of %s", i, list.at[i].name));
        /* A small file can call one partition many times. Nearly every operator has a tensor of its own. */
        if (max64(graph->tensors.count, graph->main->nodes.count) > graph->limits.max_operators)
            return fail(method->error, TOSART_LIMIT, "has more operators than the limit of %lld (max_operators)",
                        (long long)graph->limits.max_operators);
    }
    return declare_outputs(method);
}

tosart_status pte_read(byte_span file, const tosart_load_options *options, ir_graph *graph, model_source *source,
                       tosart_error *error) {
    (void)source;
    pte_method method = {.graph = graph, .file = file, .reader = fb_open(file.data, file.size), .error = error};
    tosart_status status = read_method(&method, options->signature);
    /* Damage reads as absence, which may have caused another complaint first. */
    if (method.reader.damage)
        status = fb_status(&method.reader, error);
    return within(error, status, "ExecuTorch program");
}
