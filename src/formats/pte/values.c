/* A method's numbered values: numbers, and tensors. */
#include <string.h>

#include "base/numbers.h"
#include "formats/pte/method.h"

static const tosart_type types[] = {
    [PTE_UINT8] = TOSART_INT8,      [PTE_INT8] = TOSART_INT8,       [PTE_INT16] = TOSART_INT16,
    [PTE_INT32] = TOSART_INT32,     [PTE_INT64] = TOSART_INT64,     [PTE_FP16] = TOSART_FP16,
    [PTE_FP32] = TOSART_FP32,       [PTE_BOOLEAN] = TOSART_BOOL,    [PTE_BF16] = TOSART_BF16,
    [PTE_FP8E5M2] = TOSART_FP8E5M2, [PTE_FP8E4M3] = TOSART_FP8E4M3, [PTE_UINT16] = TOSART_INT16,
};

pte_value_kind pte_kind_of(pte_method *method, int32_t value) {
    if (value < 0 || value >= method->value_tables.count)
        return 0;
    return (pte_value_kind)fb_scalar(fb_table_at(method->value_tables, value), PTE_UNION_KIND, 1, 0);
}

static tosart_status find_value(pte_method *method, int32_t value, pte_value_kind kind, const char *noun,
                                fb_table *table) {
    TRY(pte_table_at(method, method->value_tables, value, "value", table));
    if (pte_kind_of(method, value) != kind)
        return fail(method->error, TOSART_UNSUPPORTED, "value %d is not %s", value, noun);
    *table = fb_child(*table, PTE_UNION_TABLE);
    return TOSART_OK;
}

tosart_status pte_read_int(pte_method *method, int32_t value, int64_t *number) {
    fb_table table;
    TRY(find_value(method, value, PTE_INT, "an integer", &table));
    *number = (int64_t)fb_scalar(table, PTE_NUMBER_VALUE, sizeof *number, 0);
    return TOSART_OK;
}

tosart_status pte_read_double(pte_method *method, int32_t value, double *number) {
    fb_table table;
    TRY(find_value(method, value, PTE_DOUBLE, "a float", &table));
    uint64_t bits = fb_scalar(table, PTE_NUMBER_VALUE, sizeof bits, 0);
    memcpy(number, &bits, sizeof bits);
    return TOSART_OK;
}

static bool read_order(pte_declared *declared) {
    fb_vector order = fb_vector_of(declared->table, PTE_TENSOR_DIM_ORDER, 1);
    bool is_seen[TOSART_MAX_RANK] = {0};
    for (int i = 0; i < order.count && i < declared->rank; i++) {
        int axis = order.data[i];
        if (axis >= declared->rank || is_seen[axis])
            return false;
        is_seen[axis] = true;
        declared->order[i] = axis;
        declared->dims_in_memory[i] = declared->dims[axis];
    }
    return order.count == declared->rank;
}

static tosart_status read_shape(pte_method *method, int32_t value, pte_declared *declared) {
    fb_vector sizes = fb_vector_of(declared->table, PTE_TENSOR_SIZES, 4);
    if (sizes.count > method->graph->limits.max_rank)
        return fail(method->error, TOSART_LIMIT, "value %d has rank %d, past the limit of %d (max_rank)", value,
                    sizes.count, method->graph->limits.max_rank);
    declared->rank = sizes.count;
    bool is_dynamic = fb_bool(declared->table, PTE_TENSOR_IS_DYNAMIC, false);
    for (int axis = 0; axis < sizes.count; axis++) {
        int32_t size = fb_int32_at(sizes, axis);
        if (size < 0)
            return fail(method->error, TOSART_INVALID_FILE, "value %d has a size of %d", value, size);
        declared->dims[axis] = is_dynamic ? -1 : size;
    }
    if (!read_order(declared))
        return fail(method->error, TOSART_INVALID_FILE, "value %d has a dim order that is no order of its %d axes",
                    value, declared->rank);
    return TOSART_OK;
}

tosart_status pte_declare(pte_method *method, int32_t value, pte_declared *declared) {
    *declared = (pte_declared){0};
    TRY(find_value(method, value, PTE_TENSOR, "a tensor", &declared->table));
    int type = (int)fb_scalar(declared->table, PTE_TENSOR_TYPE, 1, 0);
    if (type >= COUNT_OF(types) || !types[type])
        return fail(method->error, TOSART_UNSUPPORTED, "value %d has PyTorch's type %d, which TOSA lacks", value, type);
    declared->type = types[type];
    declared->is_unsigned = type == PTE_UINT8 || type == PTE_UINT16;
    if (declared->type == TOSART_INT64)
        method->graph->version = "1.1.0-draft";
    return read_shape(method, value, declared);
}

static tosart_status read_constant(pte_method *method, int32_t value) {
    pte_declared declared;
    TRY(pte_declare(method, value, &declared));
    if (fb_bool(fb_child(declared.table, PTE_TENSOR_EXTRA), PTE_EXTRA_IS_EXTERNAL, false))
        return fail(method->error, TOSART_UNSUPPORTED, "value %d is kept in another file (.ptd)", value);
    uint32_t index = (uint32_t)fb_int32(declared.table, PTE_TENSOR_CONSTANT, 0);
    if (!index || fb_has(declared.table, PTE_TENSOR_ALLOCATION))
        return fail(method->error, TOSART_UNSUPPORTED, "value %d is read before it is written, as state is", value);
    byte_span bytes = {0};
    TRY(pte_constant_bytes(method, index, &bytes));

    const char *name = arena_printf(&method->graph->memory, "constant_%u", index);
    ir_tensor *constant = pte_constant(method, name, declared.type, declared.rank, declared.dims_in_memory, bytes.data);
    if (!bytes.data || !ir_is_static(constant) || (uint64_t)ir_bytes(constant) > bytes.size)
        return fail(method->error, TOSART_INVALID_FILE, "constant %u is %s, and has only %zu bytes", index,
                    ir_spell(constant).text, bytes.size);
    method->tensors[value] = pte_from_memory_order(method, constant, &declared);
    return TOSART_OK;
}

tosart_status pte_use(pte_method *method, int32_t value, ir_tensor **tensor) {
    if (pte_kind_of(method, value) != PTE_TENSOR || !method->tensors[value])
        TRY(read_constant(method, value));
    *tensor = method->tensors[value];
    return TOSART_OK;
}

tosart_status pte_read_operands(pte_method *method, pte_call call, int fewest_arguments, pte_operands *operands) {
    if (call.arguments.count < fewest_arguments)
        return fail(method->error, TOSART_INVALID_FILE, "has only %d arguments", call.arguments.count);
    int32_t input = fb_int32_at(call.arguments, 0), result = fb_int32_at(call.arguments, call.arguments.count - 1);
    TRY(pte_use(method, input, &operands->input));
    TRY(pte_declare(method, input, &operands->from));
    TRY(pte_declare(method, result, &operands->to));
    operands->result = &method->tensors[result];
    if (operands->from.rank != operands->to.rank)
        return fail(method->error, TOSART_INVALID_FILE, "changes the rank from %d to %d", operands->from.rank,
                    operands->to.rank);
    return TOSART_OK;
}
