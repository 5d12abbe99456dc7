#include "cpu/assembler.h"

#include <string.h>

#include "base/numbers.h"

/* Registers share the first-level cache with the tensors that pass through. */
enum { REGISTER_BYTES = 16384, MIN_BLOCK = 512, MAX_BLOCK = 2048, MIN_BLOCK_ROWS = 8, WIDEST_VECTOR = 64 };

element_format format_of(tosart_type type) {
    switch (type) {
    case TOSART_BOOL:
        return FORMAT_BOOL;
    case TOSART_INT8:
        return FORMAT_I8;
    case TOSART_INT16:
        return FORMAT_I16;
    case TOSART_FP16:
        return FORMAT_FP16;
    case TOSART_BF16:
        return FORMAT_BF16;
    case TOSART_FP8E4M3:
        return FORMAT_E4M3;
    case TOSART_FP8E5M2:
        return FORMAT_E5M2;
    default:
        return FORMAT_WORD;
    }
}

static int add_slot(assembler *a, slot added) {
    PUSH(a->builder->memory, a->code->slots, added);
    return a->code->slots.count - 1;
}

static int add_register(assembler *a, bool per_row, element_format format) {
    return add_slot(a, (slot){.kind = per_row ? SLOT_ROWS : SLOT_BLOCK, .size = format_size(format)});
}

assembler assembler_begin(cpu_builder *builder, const plan_view *domain) {
    assembler a = {builder, NEW(builder->memory, cpu_expression)};
    a.code->domain = domain;
    a.code->lanes = PICK_PORTABLE(data_instructions, builder->isa)->lanes;
    add_slot(&a, (slot){.kind = SLOT_CONSTANT});
    return a;
}

/* The variant with the least `cost`, which is negative for one that will not do. */
static const instruction_variant *cheapest(const assembler *a, opcode code,
                                           double (*cost)(const instruction_variant *, const void *),
                                           const void *argument) {
    isa_level isa = a->builder->isa;
    const instruction_list *lists[] = {PICK_PORTABLE(data_instructions, isa), PICK_PORTABLE(integer_instructions, isa),
                                       PICK_PORTABLE(float_instructions, isa), PICK_PORTABLE(row_instructions, isa)};
    const instruction_variant *best = NULL;
    double least = 0;
    for (int list = 0; list < COUNT_OF(lists); list++) {
        for (int i = 0; i < lists[list]->count; i++) {
            const instruction_variant *variant = &lists[list]->variants[i];
            if (variant->code != code || (variant->is_available && !variant->is_available()))
                continue;
            double price = cost(variant, argument);
            if (price >= 0 && (!best || price < least)) {
                best = variant;
                least = price;
            }
        }
    }
    return best;
}

static void append(assembler *a, const instruction_variant *variant, instruction added) {
    added.kernel = variant->kernel;
    PUSH(a->builder->memory, a->code->instructions, added);
    const plan_view *domain = a->code->domain;
    a->code->cycles +=
        variant->cycles / (double)a->code->lanes / (added.per_row ? (double)domain->dims[domain->rank - 1] : 1);
}

static double format_mismatch(const instruction_variant *variant, const void *argument) {
    const element_format *formats = argument;
    return variant->inputs[0] == formats[0] && variant->result == formats[1] ? 0 : -1;
}

static int transfer(assembler *a, opcode code, bool per_row, int from, element_format from_format, int to,
                    element_format to_format) {
    const element_format formats[] = {from_format, to_format};
    append(a, cheapest(a, code, format_mismatch, formats),
           (instruction){.result = (uint16_t)to, .inputs = {(uint16_t)from}, .per_row = per_row});
    return to;
}

static int convert(assembler *a, bool per_row, int from, element_format from_format, element_format to_format) {
    return transfer(a, DO_CONVERT, per_row, from, from_format, add_register(a, per_row, to_format), to_format);
}

static int move(assembler *a, bool per_row, int from, int to) {
    int size = a->code->slots.at[from].size;
    element_format format = size == 1 ? FORMAT_I8 : size == 2 ? FORMAT_I16 : FORMAT_WORD;
    return transfer(a, DO_MOVE, per_row, from, format, to, format);
}

static term *new_term(assembler *a, tosart_type type, bool per_row, element_format format, int held_in) {
    term *value = NEW(a->builder->memory, term);
    *value = (term){.type = type, .per_row = per_row, .low = INT32_MIN, .high = INT32_MAX};
    if (!type_is_float(type)) {
        value->low = type_min(type);
        value->high = type_max(type);
    }
    if (format == FORMAT_WORD)
        value->lanes = held_in;
    if (format == format_of(type))
        value->packed = held_in;
    return value;
}

term *integer_term(assembler *a, int32_t value) {
    term *constant = new_term(a, TOSART_INT32, true, FORMAT_NONE, 0);
    constant->is_constant = true;
    constant->low = constant->high = constant->bits = value;
    return constant;
}

term *float_term(assembler *a, float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    term *constant = integer_term(a, bits);
    constant->type = TOSART_FP32;
    return constant;
}

term *source_term(assembler *a, tosart_type type) {
    a->code->source_size = (int)tosart_type_size(type);
    int held_in = add_slot(a, (slot){.kind = SLOT_SOURCE, .size = a->code->source_size});
    return new_term(a, type, false, format_of(type), held_in);
}

static bool is_per_row(const plan_view *view) {
    return !view->strides[view->rank - 1] && view->dims[view->rank - 1] > 1;
}

/* Whether vectors can be loaded from the view and stored to it. */
static bool has_adjacent_elements(const plan_view *view) {
    int axis = view->rank - 1 - is_per_row(view);
    return axis < 0 || view->strides[axis] == 1 || view->dims[axis] == 1;
}

static int add_view(assembler *a, const plan_view *view) {
    a->code->has_scalar_moves |= !is_per_row(view) && !has_adjacent_elements(view);
    return add_slot(a, (slot){.kind = is_per_row(view) ? SLOT_ROW_VIEW : SLOT_VIEW,
                              .size = (int)tosart_type_size(view->type),
                              .view = view,
                              .address = cpu_locate(a->builder, view)});
}

term *view_term(assembler *a, const plan_view *view) {
    int held_in = add_view(a, view);
    if (!has_adjacent_elements(view))
        held_in = move(a, is_per_row(view), held_in, add_register(a, is_per_row(view), format_of(view->type)));
    return new_term(a, view->type, is_per_row(view), format_of(view->type), held_in);
}

static int lanes_of(assembler *a, term *value) {
    if (value->lanes)
        return value->lanes;
    if (!value->is_constant)
        return value->lanes = convert(a, value->per_row, value->packed, format_of(value->type), FORMAT_WORD);
    int32_t *vector = arena_buffer(a->builder->memory, WIDEST_VECTOR);
    for (int lane = 0; lane < a->code->lanes; lane++)
        vector[lane] = value->bits;
    return value->lanes = add_slot(a, (slot){.kind = SLOT_CONSTANT, .size = sizeof *vector, .constant = vector});
}

static int packed_of(assembler *a, term *value) {
    if (!value->packed)
        value->packed = format_of(value->type) == FORMAT_WORD
                            ? lanes_of(a, value)
                            : convert(a, value->per_row, lanes_of(a, value), FORMAT_WORD, format_of(value->type));
    return value->packed;
}

/* The lanes, for an instruction on the whole block. */
static int block_lanes_of(assembler *a, term *value) {
    if (!value->per_row || value->is_constant)
        return lanes_of(a, value);
    if (!value->spread) {
        int lanes = lanes_of(a, value);
        value->spread = transfer(a, DO_SPREAD, false, lanes, FORMAT_WORD,
                                 add_slot(a, (slot){.kind = SLOT_SPREAD, .size = sizeof(int32_t)}), FORMAT_WORD);
    }
    return value->spread;
}

term *retyped_term(assembler *a, term *value, tosart_type type) {
    term *retyped = new_term(a, type, value->per_row, FORMAT_WORD, lanes_of(a, value));
    retyped->is_constant = value->is_constant;
    retyped->bits = value->bits;
    retyped->low = value->low;
    retyped->high = value->high;
    return retyped;
}

static bool is_reduction(opcode code) {
    return code >= DO_REDUCE_SUM;
}

static bool runs_per_row(const operation *what) {
    bool per_row = !is_reduction(what->code);
    for (int i = 0; i < INSTRUCTION_INPUTS && what->inputs[i]; i++)
        per_row &= what->inputs[i]->per_row;
    return per_row;
}

/* A conversion counts as one cycle. */
static double operation_cost(const instruction_variant *variant, const void *argument) {
    const operation *what = argument;
    bool packs = variant->result == format_of(what->type);
    if (!packs && (what->saturates || variant->result != FORMAT_WORD))
        return -1;
    double cost = variant->cycles;
    for (int i = 0; i < INSTRUCTION_INPUTS && what->inputs[i]; i++) {
        const term *input = what->inputs[i];
        if (variant->inputs[i] == FORMAT_WORD)
            cost += !input->lanes && !input->is_constant;
        else if (variant->inputs[i] == format_of(input->type) && input->per_row == runs_per_row(what))
            cost += !input->packed;
        else
            return -1;
    }
    return cost;
}

term *assemble(assembler *a, operation what) {
    const instruction_variant *variant = cheapest(a, what.code, operation_cost, &what);
    instruction added = {.per_row = runs_per_row(&what), .parameters = what.parameters};
    for (int i = 0; i < INSTRUCTION_INPUTS && what.inputs[i]; i++)
        added.inputs[i] = (uint16_t)(variant->inputs[i] != FORMAT_WORD ? packed_of(a, what.inputs[i])
                                     : added.per_row                   ? lanes_of(a, what.inputs[i])
                                                                       : block_lanes_of(a, what.inputs[i]));
    bool per_row = added.per_row || is_reduction(what.code);
    added.result = (uint16_t)add_register(a, per_row, variant->result);
    append(a, variant, added);
    term *result = new_term(a, what.type, per_row, variant->result, added.result);
    if (type_is_float(what.type) && what.type != TOSART_FP32) {
        packed_of(a, result);
        result->lanes = 0;
    }
    return result;
}

static void store(assembler *a, term *result) {
    cpu_expression *code = a->code;
    bool per_row = is_per_row(code->domain);
    int held_in = result->per_row && !per_row
                      ? convert(a, false, block_lanes_of(a, result), FORMAT_WORD, format_of(result->type))
                      : packed_of(a, result);
    int output = add_view(a, code->domain), last = code->instructions.count - 1;
    if (last >= 0 && code->instructions.at[last].result == held_in && has_adjacent_elements(code->domain))
        code->instructions.at[last].result = (uint16_t)output;
    else
        move(a, per_row, held_in, output);
}

/* Numbers the registers, in their offsets, and returns how many there are. */
static int assign_registers(assembler *a) {
    cpu_expression *code = a->code;
    slot *slots = code->slots.at;
    int *last_use = NEW_ARRAY(a->builder->memory, int, code->slots.count);
    int *holder = NEW_ARRAY(a->builder->memory, int, code->slots.count), count = 0;
    for (int i = 0; i < code->instructions.count; i++)
        for (int input = 0; input < INSTRUCTION_INPUTS; input++)
            last_use[code->instructions.at[i].inputs[input]] = i;
    for (int i = 0; i < code->instructions.count; i++) {
        int result = code->instructions.at[i].result, chosen = 0;
        if (slots[result].kind < SLOT_BLOCK)
            continue;
        /* An instruction may overwrite its own input if the elements are in the same places. */
        for (; chosen < count; chosen++) {
            int old = holder[chosen];
            if (last_use[old] < i ||
                (last_use[old] == i && slots[old].kind == slots[result].kind && slots[old].size == slots[result].size))
                break;
        }
        count += chosen == count;
        holder[chosen] = result;
        slots[result].address.offset = chosen;
    }
    return count;
}

void assembler_finish(assembler *a, term *result, bool whole_rows) {
    cpu_expression *code = a->code;
    store(a, result);
    int registers = assign_registers(a);
    int64_t block = clamp64(REGISTER_BYTES / 4 / max64(registers, 1) & -WIDEST_VECTOR, MIN_BLOCK, MAX_BLOCK);
    if (whole_rows) {
        int64_t pitch = round_up(code->domain->dims[code->domain->rank - 1], code->lanes);
        block = max64(block, pitch * clamp64(2 * (int64_t)MAX_BLOCK / pitch, 1, MIN_BLOCK_ROWS));
    }
    code->block_elements = block;
    /* The gap keeps registers from lying a multiple of a page apart, which makes loads wait for unrelated stores. */
    int64_t register_bytes = round_up(block * 4, CACHE_LINE) + 5 * (int64_t)CACHE_LINE;
    for (slot *each = code->slots.at; each != code->slots.at + code->slots.count; each++)
        if (each->kind >= SLOT_BLOCK)
            each->address.offset *= register_bytes;
    code->operands_offset = (size_t)(registers * register_bytes);
    cpu_reserve_expression_scratch(a->builder,
                                   code->operands_offset + (size_t)code->slots.count * sizeof(block_operand));
}
