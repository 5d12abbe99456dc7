#include "ir/graph.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

/* The most that any level allows. It also bounds the stack of whatever walks a graph's blocks. */
enum { DEEPEST_NESTING = 256 };

void ir_init(ir_graph *graph, const tosart_limits *limits) {
    tosart_limits given = limits ? *limits : (tosart_limits){0};
    *graph = (ir_graph){.name = "model", .version = "1.0.0"};
    graph->limits = (tosart_limits){
        .max_rank = given.max_rank > 0 && given.max_rank < TOSART_MAX_RANK ? given.max_rank : TOSART_MAX_RANK,
        .max_nesting = given.max_nesting > 0 ? (int)min64(given.max_nesting, DEEPEST_NESTING) : 64,
        .max_operators = given.max_operators > 0 ? given.max_operators : 4000000,
        .max_tensor_bytes = given.max_tensor_bytes ? given.max_tensor_bytes : UINT64_C(16) << 30,
        .max_memory_bytes = given.max_memory_bytes ? given.max_memory_bytes : UINT64_C(64) << 30,
        .max_loop_turns = given.max_loop_turns ? given.max_loop_turns : 100000000,
    };
    graph->memory.limit = graph->limits.max_memory_bytes;
}

ir_block *ir_add_block(ir_graph *graph, const char *region, const char *name) {
    ir_block *block = NEW(&graph->memory, ir_block);
    block->id = graph->blocks.count;
    block->region = region;
    block->name = name;
    PUSH(&graph->memory, graph->blocks, block);
    return block;
}

ir_tensor *ir_add_tensor(ir_graph *graph, ir_block *block, const char *name, tosart_type type, int rank,
                         const int64_t *dims) {
    ir_tensor *tensor = NEW(&graph->memory, ir_tensor);
    *tensor = (ir_tensor){.id = graph->tensors.count, .name = name, .type = type, .rank = rank};
    tensor->dims = arena_copy(&graph->memory, dims, (size_t)max64(rank, 0) * sizeof *dims);
    PUSH(&graph->memory, graph->tensors, tensor);
    if (block)
        PUSH(&graph->memory, block->tensors, tensor);
    return tensor;
}

ir_node *ir_add_node(ir_graph *graph, ir_block *block, tosart_op op, int input_count, ir_tensor *const *inputs,
                     ir_tensor *output) {
    ir_node *node = NEW(&graph->memory, ir_node);
    node->op = op;
    for (int i = 0; i < input_count; i++)
        PUSH(&graph->memory, node->inputs, inputs[i]);
    if (output)
        ir_add_output(graph, node, output);
    if (block)
        PUSH(&graph->memory, block->nodes, node);
    return node;
}

void ir_add_output(ir_graph *graph, ir_node *node, ir_tensor *output) {
    PUSH(&graph->memory, node->outputs, output);
    output->producer = node;
}

ir_ints ir_copy_ints(ir_graph *graph, int count, const int32_t *values) {
    return (ir_ints){arena_copy(&graph->memory, values, (size_t)count * sizeof *values), count};
}

bool ir_is_static(const ir_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] < 0)
            return false;
    return tensor->rank >= 0;
}

int64_t ir_count(const ir_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count = saturating_mul(count, tensor->dims[axis]);
    return count;
}

int64_t ir_bytes(const ir_tensor *tensor) {
    int64_t count = ir_count(tensor), bytes = saturating_mul(count, (int64_t)tosart_type_size(tensor->type));
    if (tensor->block_size <= 0)
        return bytes;
    int64_t scales = saturating_mul(ceil_div(count, tensor->block_size), (int64_t)tosart_type_size(tensor->scale_type));
    return __builtin_add_overflow(bytes, scales, &bytes) ? INT64_MAX : bytes;
}

bool ir_same_shape(const ir_tensor *a, const ir_tensor *b) {
    return a->rank == b->rank && (a->rank <= 0 || !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims));
}

tosart_tensor_info ir_describe(const ir_tensor *tensor) {
    tosart_type unsigned_type = tensor->type == TOSART_INT8 ? TOSART_UINT8 : TOSART_UINT16;
    return (tosart_tensor_info){
        .name = tensor->name,
        .type = tensor->is_unsigned ? unsigned_type : tensor->type,
        .rank = tensor->rank,
        .dims = tensor->dims,
        .bytes = ir_is_static(tensor) ? (size_t)ir_bytes(tensor) : 0,
        .scale_type = tensor->scale_type,
        .block_size = tensor->block_size,
        .location = tensor->producer && tensor->producer->location ? tensor->producer->location : "",
    };
}

ir_spelling ir_spell(const ir_tensor *tensor) {
    enum { LONGEST_DIMENSION = sizeof ",9223372036854775807...]" };
    ir_spelling spelling;
    char *next = spelling.text, *end = spelling.text + sizeof spelling.text;
    next += snprintf(next, (size_t)(end - next), "%s[%s", tosart_type_name(ir_describe(tensor).type),
                     tensor->rank < 0 ? "*" : "");
    int axis = 0;
    for (; axis < tensor->rank && end - next > LONGEST_DIMENSION; axis++) {
        const char *comma = axis ? "," : "";
        long long size = tensor->dims[axis];
        next += size == -1 ? snprintf(next, (size_t)(end - next), "%s?", comma)
                           : snprintf(next, (size_t)(end - next), "%s%lld", comma, size);
    }
    snprintf(next, (size_t)(end - next), "%s]", axis < tensor->rank ? "..." : "");
    return spelling;
}

tosart_status ir_fail(tosart_error *error, tosart_status status, const ir_node *node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfail(error, status, format, arguments);
    va_end(arguments);
    if (!node->outputs.count)
        return within(error, status, "%s", tosart_op_name(node->op));
    return within(error, status, "%s '%s'", tosart_op_name(node->op), node->outputs.at[0]->name);
}
