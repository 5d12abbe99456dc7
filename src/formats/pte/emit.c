/* The few TOSA nodes that stand between partitions. They are verified with the rest, when a program is prepared. */
#include <string.h>

#include "formats/pte/method.h"

const char *pte_unique_name(pte_method *method, name_map *taken, const char *wanted) {
    arena *memory = &method->graph->memory;
    const char *name = wanted;
    for (size_t number = taken->count; names_find(taken, name); number++)
        name = arena_printf(memory, "%s/%zu", wanted, number);
    names_put(memory, taken, name, taken);
    return name;
}

/* What is made from "x" or from "x/7" is "x/8", so names do not grow along a chain. */
static ir_tensor *add_tensor(pte_method *method, const char *source, tosart_type type, int rank, const int64_t *dims) {
    ir_graph *graph = method->graph;
    const char *stem = arena_printf(&graph->memory, "%.*s", (int)strcspn(source, "/"), source);
    return ir_add_tensor(graph, graph->main, pte_unique_name(method, &method->tensor_names, stem), type, rank, dims);
}

static ir_node *add_node(pte_method *method, tosart_op op, int input_count, ir_tensor *const *inputs,
                         ir_tensor *output) {
    return ir_add_node(method->graph, method->graph->main, op, input_count, inputs, output);
}

ir_tensor *pte_constant(pte_method *method, const char *name, tosart_type type, int rank, const int64_t *dims,
                        const void *data) {
    ir_tensor *constant = add_tensor(method, name, type, rank, dims);
    constant->data = data;
    add_node(method, type == TOSART_SHAPE ? TOSART_OP_CONST_SHAPE : TOSART_OP_CONST, 0, NULL, constant);
    return constant;
}

static ir_tensor *one_number(pte_method *method, const char *name, tosart_type type, int rank, double number) {
    int64_t ones[TOSART_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        ones[axis] = 1;
    void *element = arena_alloc(&method->graph->memory, 1, tosart_type_size(type));
    tosart_from_doubles(type, &number, 1, element);
    return pte_constant(method, name, type, rank, ones, element);
}

ir_tensor *pte_unary(pte_method *method, tosart_op op, ir_tensor *x, tosart_type type) {
    ir_tensor *result = add_tensor(method, x->name, type, x->rank, x->dims);
    add_node(method, op, 1, &x, result);
    return result;
}

ir_tensor *pte_with_number(pte_method *method, tosart_op op, ir_tensor *x, double number) {
    ir_tensor *inputs[3] = {x, one_number(method, x->name, x->type, x->rank, number)};
    int count = 2;
    if (op == TOSART_OP_MUL)
        inputs[count++] = one_number(method, x->name, TOSART_INT8, 1, 0); /* the shift */
    ir_tensor *result = add_tensor(method, x->name, x->type, x->rank, x->dims);
    add_node(method, op, count, inputs, result);
    return result;
}

ir_tensor *pte_cast(pte_method *method, ir_tensor *x, tosart_type type) {
    return x->type == type ? x : pte_unary(method, TOSART_OP_CAST, x, type);
}

ir_tensor *pte_reshape(pte_method *method, ir_tensor *x, int rank, const int64_t *dims) {
    if (ir_same_shape(x, &(ir_tensor){.rank = rank, .dims = (int64_t *)dims}))
        return x;
    const void *sizes = arena_copy(&method->graph->memory, dims, (size_t)rank * sizeof *dims);
    ir_tensor *shape = pte_constant(method, x->name, TOSART_SHAPE, 1, &(int64_t){rank}, sizes);
    ir_tensor *result = add_tensor(method, x->name, x->type, rank, dims);
    add_node(method, TOSART_OP_RESHAPE, 2, (ir_tensor *[]){x, shape}, result);
    return result;
}

static ir_tensor *transpose(pte_method *method, ir_tensor *x, const int32_t *perms) {
    int64_t dims[TOSART_MAX_RANK];
    bool moves_any = false;
    for (int axis = 0; axis < x->rank; axis++) {
        dims[axis] = x->dims[perms[axis]];
        moves_any |= perms[axis] != axis;
    }
    if (!moves_any)
        return x;
    ir_tensor *result = add_tensor(method, x->name, x->type, x->rank, dims);
    add_node(method, TOSART_OP_TRANSPOSE, 1, &x, result)->attrs.perms = ir_copy_ints(method->graph, x->rank, perms);
    return result;
}

ir_tensor *pte_to_memory_order(pte_method *method, ir_tensor *x, const pte_declared *declared) {
    return transpose(method, x, declared->order);
}

ir_tensor *pte_from_memory_order(pte_method *method, ir_tensor *x, const pte_declared *declared) {
    int32_t inverse[TOSART_MAX_RANK] = {0};
    for (int i = 0; i < declared->rank; i++)
        inverse[declared->order[i]] = i;
    return transpose(method, x, inverse);
}
