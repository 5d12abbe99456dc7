/* The copies that ExecuTorch leaves outside the partitions: to another dim order, and between int64 and int32, as it
 * does for tokens and indices. */
#include "formats/pte/method.h"

static bool is_index(tosart_type type) {
    return type == TOSART_INT32 || type == TOSART_INT64;
}

tosart_status pte_copy(pte_method *method, pte_call call) {
    pte_operands operands = {0};
    TRY(pte_read_operands(method, call, 2, &operands));
    const pte_declared *from = &operands.from, *to = &operands.to;
    bool is_same = from->type == to->type && from->is_unsigned == to->is_unsigned;
    if (!is_same && !(is_index(from->type) && is_index(to->type)))
        return fail(method->error, TOSART_UNSUPPORTED, "converts %s to %s; " PTE_USE_THE_DELEGATE,
                    tosart_type_name(from->type), tosart_type_name(to->type));
    *operands.result = pte_cast(method, operands.input, to->type);
    return TOSART_OK;
}
