/* Makes terms. Nothing is emitted until they are scheduled. */
#include <string.h>

#include "backends/cpu/expression/assembler.h"
#include "base/numbers.h"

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

int add_slot(assembler *a, slot added) {
    PUSH(a->builder->memory, a->code->slots, added);
    return a->code->slots.count - 1;
}

assembler assembler_begin(cpu_builder *builder, const plan_view *domain) {
    assembler a = {builder, .code = NEW(builder->memory, cpu_expression)};
    a.code->domain = domain;
    a.code->lanes = builder->target->kernels.lanes;
    add_slot(&a, (slot){.kind = SLOT_FAULT});
    return a;
}

const instruction_variant *find_variant(const assembler *a, opcode code, element_format format) {
    return kernel_table_instruction(&a->builder->target->kernels, code, format);
}

const instruction_variant *move_variant(const assembler *a, tosart_type type) {
    size_t size = tosart_type_size(type);
    return find_variant(a, DO_MOVE, size == 1 ? FORMAT_I8 : size == 2 ? FORMAT_I16 : FORMAT_WORD);
}

static term *new_term(assembler *a, tosart_type type, bool per_row) {
    term *value = NEW(a->builder->memory, term);
    *value = (term){.type = type, .per_row = per_row, .low = INT32_MIN, .high = INT32_MAX};
    if (!type_is_float(type)) {
        value->low = type_min(type);
        value->high = type_max(type);
    }
    return value;
}

static term *stored_term(assembler *a, tosart_type type, bool per_row, int held_in) {
    term *value = new_term(a, type, per_row);
    value->packed = held_in;
    value->lanes = format_of(type) == FORMAT_WORD ? held_in : 0;
    return value;
}

static term *derived_term(assembler *a, const instruction_variant *variant, term *input, tosart_type type) {
    term *value = new_term(a, type, input->per_row);
    value->variant = variant;
    value->inputs[0] = input;
    return value;
}

term *integer_term(assembler *a, int32_t value) {
    term *constant = new_term(a, TOSART_INT32, true);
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
    return stored_term(a, type, false, held_in);
}

bool is_per_row(const plan_view *view) {
    return !view->strides[view->rank - 1] && view->dims[view->rank - 1] > 1;
}

bool has_adjacent_elements(const plan_view *view) {
    int axis = view->rank - 1 - is_per_row(view);
    return axis < 0 || view->strides[axis] == 1 || view->dims[axis] == 1;
}

static slot view_slot(assembler *a, const plan_view *view) {
    a->code->has_scalar_moves |= !is_per_row(view) && !has_adjacent_elements(view);
    const int last = view->rank - 1, size = (int)tosart_type_size(view->type);
    const int64_t row_stride = last ? view->strides[last - 1] * size : 0;
    slot added = {.size = size, .view = view};
    if (is_per_row(view)) {
        added.kind = SLOT_ROW_VIEW;
        added.column_stride = row_stride;
    } else {
        added.kind = SLOT_VIEW;
        added.row_stride = row_stride;
        added.column_stride = view->dims[last] == 1 ? size : view->strides[last] * size;
    }
    return added;
}

int add_view(assembler *a, const plan_view *view) {
    slot added = view_slot(a, view);
    added.address = cpu_locate(a->builder, view);
    return add_slot(a, added);
}

static term *loaded_term(assembler *a, const plan_view *view, int held_in) {
    term *value = stored_term(a, view->type, is_per_row(view), held_in);
    return has_adjacent_elements(view) ? value : derived_term(a, move_variant(a, view->type), value, view->type);
}

term *view_term(assembler *a, const plan_view *view) {
    return loaded_term(a, view, add_view(a, view));
}

term *derived_constant_term(assembler *a, const plan_view *layout, int32_t *elements) {
    plan_view *view = arena_copy(a->builder->memory, layout, sizeof *layout);
    view->type = TOSART_INT32;
    slot added = view_slot(a, view);
    added.constant = elements;
    return loaded_term(a, view, add_slot(a, added));
}

term *retyped_term(assembler *a, term *value, tosart_type type) {
    term *retyped = derived_term(a, NULL, value, type);
    retyped->is_constant = value->is_constant;
    retyped->bits = value->bits;
    retyped->low = value->low;
    retyped->high = value->high;
    return retyped;
}

term *narrowed_term(assembler *a, term *value, tosart_type type) {
    if (format_of(type) == FORMAT_WORD)
        return retyped_term(a, value, type);
    return derived_term(a, find_variant(a, DO_NARROW, format_of(type)), value, type);
}

term *assemble(assembler *a, operation what) {
    bool reduces = is_reduction(what.code), per_row = true;
    bool narrows = format_of(what.type) != FORMAT_WORD && (what.saturates || type_is_float(what.type));
    for (int i = 0; i < TERM_INPUTS && what.inputs[i]; i++)
        per_row &= what.inputs[i]->per_row;
    term *value = new_term(a,
                           !narrows                   ? what.type
                           : type_is_float(what.type) ? TOSART_FP32
                                                      : TOSART_INT32,
                           per_row || reduces);
    if (!reduces || per_row || what.inputs[0]->type != TOSART_INT8)
        value->variant = find_variant(a, what.code, FORMAT_WORD);
    if (!value->variant)
        value->variant = find_variant(a, what.code, FORMAT_I8);
    memcpy(value->inputs, what.inputs, sizeof value->inputs);
    value->parameters = what.parameters;
    return narrows ? narrowed_term(a, value, what.type) : value;
}
