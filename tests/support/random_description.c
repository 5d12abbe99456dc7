#include "support/random_description.h"

#include <string.h>

#include "base/numbers.h"
#include "formats/tosa/fields.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/schema.h"
#include "ir/graph.h"

enum { MAX_BLOCKS = 4, MAX_OPERATORS = 12, MAX_OPERANDS = 4 };

typedef struct maker {
    arena *memory;
    random_source *random;
    bool is_draft;
    int names;
    const char *block_names[MAX_BLOCKS];
    int block, block_count;
    LIST(tosart_tensor) tensors; /* of the current block */
} maker;

static int pick(maker *m, int low, int high) {
    return (int)random_between(m->random, low, high);
}

static const char *make_name(maker *m) {
    static const char *const stems[] = {"t", "", "layer/0:", "gr\xc3\xb6\xc3\x9f", "a \"b\"\n"};
    return arena_printf(m->memory, "%s%d", stems[pick(m, 0, COUNT_OF(stems) - 1)], m->names++);
}

static void *make_bytes(maker *m, size_t size) {
    uint8_t *bytes = arena_alloc(m->memory, 1, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random_bits(m->random);
    return bytes;
}

static void make_elements(maker *m, tosart_type type, int64_t count, uint8_t *elements) {
    size_t size = tosart_type_size(type);
    for (int64_t i = 0; i < count; i++) {
        if (type == TOSART_BOOL || type == TOSART_INT4 || type == TOSART_INT48)
            store_int(type, elements, i, random_between(m->random, type_min(type), type_max(type)));
        else
            memcpy(elements + (size_t)i * size, &(uint64_t){random_bits(m->random) >> (64 - packed_bits(type))}, size);
    }
}

/* `type` may be left unknown. */
static tosart_tensor *add_tensor(maker *m, tosart_type type, bool has_data) {
    if (!type)
        type = (tosart_type)pick(m, 1, m->is_draft ? LAST_TYPE_OF_1_1 : LAST_TYPE_OF_1_0);
    ir_tensor layout = {
        .name = make_name(m), .type = type, .rank = type == TOSART_SHAPE ? 1 : pick(m, has_data - 1, 4)};
    layout.dims = NEW_ARRAY(m->memory, int64_t, 4);
    for (int axis = 0; axis < layout.rank; axis++)
        layout.dims[axis] = has_data || pick(m, 0, 3) ? pick(m, 1, pick(m, 0, 30) ? 5 : 200 >> axis) : -1;
    if (m->is_draft && type != TOSART_SHAPE && layout.rank > 0 && !pick(m, 0, 4)) {
        layout.dims[layout.rank - 1] = layout.block_size = 32;
        layout.scale_type = TOSART_FP8UE8M0;
    }
    tosart_tensor tensor = {.info = ir_describe(&layout)};
    if (has_data) {
        uint8_t *data = make_bytes(m, tensor.info.bytes);
        make_elements(m, type, ir_count(&layout), data);
        tensor.data = data;
    }
    PUSH(m->memory, m->tensors, tensor);
    return &m->tensors.at[m->tensors.count - 1];
}

static tosart_attribute make_attribute(maker *m, const tosa_field *field, tosart_type type) {
    tosart_attribute made = {.name = field->name, .kind = tosa_attribute_kind(field)};
    switch (field->kind) {
    case FIELD_INT:
        made.integer = (int32_t)random_bits(m->random);
        break;
    case FIELD_BOOL:
        made.integer = m->is_draft || field->attributes != ATTR_INPUT_UNSIGNED ? pick(m, 0, 1) : 0;
        break;
    case FIELD_ENUM:
    case FIELD_TYPE:
        while (!made.text)
            made.text = tosa_value_name(field, made.integer = pick(m, 0, LAST_TYPE_OF_1_0));
        break;
    case FIELD_BOUND:
        made.kind = type_is_float(type) ? TOSART_ATTRIBUTE_REAL : TOSART_ATTRIBUTE_INT;
        if (type_is_float(type))
            made.real = pick(m, 1, 2) / 2.0; /* every format holds these */
        else
            made.integer = pick(m, 0, 1) ? type_min(type) : type_max(type);
        break;
    case FIELD_INTS:
        made.count = (size_t)pick(m, 0, 6);
        made.ints = make_bytes(m, made.count * sizeof *made.ints);
        break;
    case FIELD_BYTES:
        made.count = (size_t)pick(m, 0, 40);
        made.bytes = make_bytes(m, made.count);
        break;
    case FIELD_TEXT:
        made.text = make_name(m);
        break;
    case FIELD_BLOCK:
        made.text = m->block_names[pick(m, m->block + 1, m->block_count - 1)];
        break;
    }
    return made;
}

static const char *const *pick_tensors(maker *m, size_t count, tosart_type *first_type) {
    const char **names = NEW_ARRAY(m->memory, const char *, count);
    for (size_t i = count; i--;) {
        const tosart_tensor *tensor = &m->tensors.at[pick(m, 0, m->tensors.count - 1)];
        names[i] = tensor->info.name;
        *first_type = tensor->info.type;
    }
    return names;
}

static tosart_operator make_operator(maker *m) {
    tosart_operator made = {.location = pick(m, 0, 1) ? make_name(m) : NULL, .output_count = 1};
    const char **outputs = NEW_ARRAY(m->memory, const char *, MAX_OPERANDS);
    made.outputs = outputs;
    do
        made.op = (tosart_op)pick(m, 1, m->is_draft ? TOSART_OP_COUNT - 1 : LAST_OP_OF_1_0);
    while (ir_op(made.op)->attributes & ATTR_BLOCKS && m->block == m->block_count - 1);
    if (tosa_is_constant_op(made.op) || !pick(m, 0, 3)) {
        const tosart_tensor *constant = add_tensor(m, TOSART_TYPE_UNKNOWN, true);
        outputs[0] = constant->info.name;
        made.op = tosa_constant_op(constant->info.type);
        return made;
    }
    tosart_type type = TOSART_TYPE_UNKNOWN;
    made.input_count = (size_t)pick(m, 1, MAX_OPERANDS);
    made.inputs = pick_tensors(m, made.input_count, &type);
    made.output_count = (size_t)pick(m, 1, MAX_OPERANDS);
    for (size_t i = 0; i < made.output_count; i++)
        outputs[i] = add_tensor(m, i ? TOSART_TYPE_UNKNOWN : type, false)->info.name;
    tosa_fields fields = tosa_fields_of(made.op);
    tosart_attribute *attributes = NEW_ARRAY(m->memory, tosart_attribute, fields.count);
    for (int i = 0; i < fields.count; i++)
        attributes[fields.count - 1 - i] = make_attribute(m, fields.at[i], type);
    made.attributes = attributes;
    made.attribute_count = (size_t)fields.count;
    return made;
}

static tosart_block make_block(maker *m) {
    tosart_block made = {.name = m->block_names[m->block], .input_count = (size_t)pick(m, 1, MAX_OPERANDS)};
    const char **inputs = NEW_ARRAY(m->memory, const char *, made.input_count);
    m->tensors.count = 0;
    for (size_t i = 0; i < made.input_count; i++)
        inputs[i] = add_tensor(m, TOSART_TYPE_UNKNOWN, false)->info.name;
    for (int i = pick(m, 0, 2); i > 0; i--) {
        tosart_tensor *variable = add_tensor(m, pick(m, 0, 1) ? TOSART_FP32 : TOSART_INT4, pick(m, 0, 1));
        variable->is_variable = true;
        variable->variable_name = make_name(m);
    }
    made.operator_count = (size_t)pick(m, 0, MAX_OPERATORS);
    tosart_operator *operators = NEW_ARRAY(m->memory, tosart_operator, made.operator_count);
    for (size_t i = 0; i < made.operator_count; i++)
        operators[i] = make_operator(m);
    made.inputs = inputs;
    made.operators = operators;
    made.output_count = (size_t)pick(m, 0, MAX_OPERANDS);
    made.outputs = pick_tensors(m, made.output_count, &(tosart_type){0});
    made.tensor_count = (size_t)m->tensors.count;
    made.tensors = arena_copy(m->memory, m->tensors.at, made.tensor_count * sizeof *made.tensors);
    return made;
}

tosart_graph random_description(arena *memory, random_source *random) {
    maker m = {.memory = memory, .random = random, .block_names = {"main"}};
    m.is_draft = pick(&m, 0, 1);
    m.block_count = pick(&m, 1, MAX_BLOCKS);
    for (int i = 1; i < m.block_count; i++)
        m.block_names[i] = make_name(&m);
    tosart_block *blocks = NEW_ARRAY(memory, tosart_block, m.block_count);
    tosart_region *regions = NEW_ARRAY(memory, tosart_region, m.block_count);
    bool is_one_region = pick(&m, 0, 1);
    for (; m.block < m.block_count; m.block++) {
        blocks[m.block] = make_block(&m);
        regions[m.block] = (tosart_region){blocks[m.block].name, &blocks[m.block], is_one_region ? m.block_count : 1};
    }
    return (tosart_graph){m.is_draft ? "1.1.0-draft" : "1.0.1", regions,
                          .region_count = is_one_region ? 1 : m.block_count};
}
