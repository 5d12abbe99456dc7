/* The enumerations and structs that several parts of the library have in common. */
#include "records.h"

static const char *type_name(int number) {
    return tosart_type_size((tosart_type)number) ? tosart_type_name((tosart_type)number) : NULL;
}

static const char *op_name(int number) {
    const char *name = tosart_op_name((tosart_op)number);
    return strcmp(name, tosart_op_name(TOSART_OP_UNKNOWN)) ? name : NULL;
}

const enumeration type_names = {"type", type_name}, op_names = {"operator", op_name};
ENUMERATION(level_names, "level", [TOSART_LEVEL_NONE] = "none", [TOSART_LEVEL_8K] = "8k");

#define RECORD tosart_tensor_info
const layout tensor_info_layout =
    LAYOUT(FIELD(name), NAMED_FIELD(type, type_names), FIELD(rank), LIST_FIELD(dims, rank), FIELD(bytes),
           NAMED_FIELD(scale_type, type_names), FIELD(block_size), FIELD(is_parameter), FIELD(location));
#undef RECORD

#define RECORD tosart_quantization
const layout quantization_layout = LAYOUT(LIST_FIELD(scales, count), LIST_FIELD(zero_points, count), FIELD(axis));
#undef RECORD

#define RECORD tosart_input
const layout input_layout = LAYOUT(LIST_FIELD(dims, rank), FIELD(value));
#undef RECORD

#define RECORD tosart_limits
static const layout limits_layout = LAYOUT(FIELD(max_rank), FIELD(max_nesting), FIELD(max_operators),
                                           FIELD(max_tensor_bytes), FIELD(max_memory_bytes), FIELD(max_loop_turns));
#undef RECORD

#define RECORD tosart_load_options
const layout load_options_layout =
    LAYOUT(FIELD(tosa_version), FIELD(name), RECORD_FIELD(limits, limits_layout), FIELD(signature), FIELD(resizable));
#undef RECORD

#define RECORD tosart_array
const layout array_layout =
    LAYOUT(FIELD(kind), FIELD(item_size), NAMED_FIELD(type, type_names), FIELD(items), FIELD(count));
#undef RECORD

PyObject *tensor_info_to_python(tosart_tensor_info info) {
    return record_to_python(&tensor_info_layout, &info);
}
