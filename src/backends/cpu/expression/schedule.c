/* Emits each term when it is first needed. A term goes to memory only if it is a link's second or third input, has
 * several uses, or passes between instructions. */
#include "backends/cpu/expression/assembler.h"

static void count_uses(term *value) {
    if (value->uses++)
        return;
    for (int i = 0; i < TERM_INPUTS && value->inputs[i]; i++)
        count_uses(value->inputs[i]);
}

static void count_cycles(const assembler *a, const instruction_variant *variant, bool per_row) {
    const plan_view *domain = a->code->domain;
    a->code->cycles +=
        variant->cycles / (double)a->code->lanes / (per_row ? (double)domain->dims[domain->rank - 1] : 1);
}

static void end_chain(assembler *a) {
    if (a->in_chain)
        PUSH(a->builder->memory, a->code->links, (chain_link){.code = DO_END});
    a->in_chain = false;
    a->held = NULL;
}

static void add_instruction(assembler *a, const instruction_variant *variant, instruction added) {
    end_chain(a);
    added.kernel = variant->kernel;
    PUSH(a->builder->memory, a->code->instructions, added);
    count_cycles(a, variant, added.per_row);
}

static bool continues_chain(const assembler *a, bool per_row) {
    return a->in_chain && a->code->instructions.at[a->code->instructions.count - 1].per_row == per_row;
}

static void add_link(assembler *a, const instruction_variant *variant, bool per_row, chain_link link) {
    if (!continues_chain(a, per_row))
        add_instruction(a, find_variant(a, DO_CHAIN, FORMAT_WORD), (instruction){.per_row = per_row});
    a->in_chain = true;
    link.wide = variant->wide;
    link.single = variant->single;
    link.code = variant->code;
    PUSH(a->builder->memory, a->code->links, link);
    count_cycles(a, variant, per_row);
}

static void load(assembler *a, element_format format, bool per_row, int place) {
    add_link(a, find_variant(a, DO_LOAD, format), per_row, (chain_link){.operands = {(uint16_t)place}});
}

/* Chooses the slot that is about to get the term in that format. */
static int claim_slot(assembler *a, term *value, element_format format) {
    bool packs = format == format_of(value->type);
    int place = packs && value == a->result
                    ? a->output
                    : add_slot(a, (slot){.kind = value->per_row ? SLOT_ROWS : SLOT_BLOCK, .size = format_size(format)});
    value->lanes = format == FORMAT_WORD ? place : value->lanes;
    value->packed = packs ? place : value->packed;
    return place;
}

static bool is_stored(const term *value) {
    return value->lanes || value->packed || value->is_constant;
}

static int slot_of(assembler *a, term *value, element_format format);
static void compute(assembler *a, term *value, bool per_row);

/* For an instruction on the whole block, or with `per_row` on one element of each row. */
static int operand_of(assembler *a, term *value, element_format format, bool per_row) {
    if (per_row || !value->per_row || value->is_constant)
        return slot_of(a, value, format);
    if (!value->spread) {
        int lanes = slot_of(a, value, FORMAT_WORD);
        value->spread = add_slot(a, (slot){.kind = SLOT_SPREAD, .size = sizeof(int32_t)});
        add_instruction(a, find_variant(a, DO_SPREAD, FORMAT_WORD),
                        (instruction){.result = (uint16_t)value->spread, .input = (uint16_t)lanes});
    }
    return value->spread;
}

/* Emits the term if it takes an instruction of its own. */
static void settle(assembler *a, term *value) {
    if (is_stored(value) || !value->variant || !value->variant->kernel)
        return;
    bool reduces = is_reduction(value->variant->code), per_row = value->per_row && !reduces;
    element_format format = reduces ? value->variant->format : format_of(value->type);
    int input = operand_of(a, value->inputs[0], format, per_row);
    int second = value->inputs[1] ? operand_of(a, value->inputs[1], format, per_row) : 0;
    add_instruction(a, value->variant,
                    (instruction){.per_row = per_row,
                                  .result = (uint16_t)claim_slot(a, value, reduces ? FORMAT_WORD : format),
                                  .input = (uint16_t)input,
                                  .second = (uint16_t)second,
                                  .parameters = value->parameters});
}

static bool commutes(opcode code) {
    return code == DO_ADD || code == DO_MULTIPLY || code == DO_MULTIPLY_SHIFT || code == DO_AND || code == DO_OR ||
           code == DO_XOR || code == DO_FLOAT_ADD || code == DO_FLOAT_MULTIPLY;
}

/* How little it costs to make `input` the operand that does not pass along the chain. */
static int ease_as_operand(const term *input, const term *user) {
    if (input->is_constant)
        return 2;
    return input->lanes || input->per_row != user->per_row || (input->uses > 1 && !input->packed);
}

static void apply(assembler *a, const term *value) {
    const instruction_variant *variant = value->variant;
    term *const *inputs = value->inputs;
    chain_link link = {.parameters = value->parameters};
    bool swaps = commutes(variant->code) && ease_as_operand(inputs[0], value) > ease_as_operand(inputs[1], value);
    term *passing = swaps ? inputs[1] : inputs[0];
    term *b = swaps ? inputs[0] : inputs[1], *c = inputs[2];
    const instruction_variant *fixed = find_variant(a, variant->code, FORMAT_FIXED);
    if (fixed && b->is_constant && (!c || c->is_constant)) {
        variant = fixed;
        link.parameters = (instruction_parameters){.low = b->bits, .high = c ? c->bits : 0};
    } else {
        link.operands[0] = (uint16_t)(b ? operand_of(a, b, variant->format, value->per_row) : 0);
        link.operands[1] = (uint16_t)(c ? operand_of(a, c, variant->format, value->per_row) : 0);
    }
    compute(a, passing, value->per_row);
    add_link(a, variant, value->per_row, link);
}

/* Makes the chain hold the term, and keeps no copy. */
static void fetch(assembler *a, term *value, bool per_row) {
    if (a->held == value && continues_chain(a, per_row))
        return;
    settle(a, value);
    if (value->lanes || value->is_constant || value->per_row != per_row)
        load(a, FORMAT_WORD, per_row, operand_of(a, value, FORMAT_WORD, per_row));
    else if (value->packed)
        load(a, format_of(value->type), per_row, value->packed);
    else if (value->variant)
        apply(a, value);
    else
        compute(a, value->inputs[0], per_row);
    a->held = value;
}

/* The same, with a copy if the term has other uses. */
static void compute(assembler *a, term *value, bool per_row) {
    settle(a, value);
    if (value->uses > 1 && !is_stored(value))
        slot_of(a, value, value->type == TOSART_INT8 && !value->per_row ? FORMAT_I8 : FORMAT_WORD);
    fetch(a, value, per_row);
}

static int constant_slot(assembler *a, term *value) {
    int32_t *vector = arena_buffer(a->builder->memory, (size_t)a->code->lanes * sizeof *vector);
    for (int lane = 0; lane < a->code->lanes; lane++)
        vector[lane] = value->bits;
    return value->lanes = add_slot(a, (slot){.kind = SLOT_CONSTANT, .size = sizeof *vector, .constant = vector});
}

/* `format` is FORMAT_WORD or the type's own. */
static int slot_of(assembler *a, term *value, element_format format) {
    settle(a, value);
    int known = format == FORMAT_WORD ? value->lanes : value->packed;
    if (known)
        return known;
    if (value->is_constant && format == FORMAT_WORD)
        return constant_slot(a, value);
    if (!value->variant && !is_stored(value) && format == FORMAT_WORD && value != a->result &&
        value->per_row == value->inputs[0]->per_row)
        return value->lanes = slot_of(a, value->inputs[0], format);
    /* A store narrows anyway, and can clamp bytes. */
    bool clamps = is_result_of(value, DO_CLAMP) && format == FORMAT_I8 && !is_stored(value);
    if (clamps || (is_result_of(value, DO_NARROW) && format != FORMAT_WORD && !is_stored(value)))
        compute(a, value->inputs[0], value->per_row);
    else
        fetch(a, value, value->per_row);
    int place = claim_slot(a, value, format);
    add_link(a, find_variant(a, clamps ? DO_STORE_CLAMPED : DO_STORE, format), value->per_row,
             (chain_link){.operands = {(uint16_t)place}, .parameters = value->parameters});
    return place;
}

/* The list of links has stopped moving, so each chain can point into it. */
static void attach_links(const cpu_expression *code) {
    const chain_link *next = code->links.at;
    for (instruction *each = code->instructions.at; each != code->instructions.at + code->instructions.count; each++) {
        if (each->result)
            continue;
        each->links = next;
        while (next++->code != DO_END) {
        }
    }
}

void schedule_terms(assembler *a, term *result) {
    const plan_view *domain = a->code->domain;
    bool per_row = is_per_row(domain);
    if (result->per_row != per_row || result->is_constant) {
        result = retyped_term(a, result, result->type);
        result->per_row = per_row;
        result->is_constant = false;
    }
    count_uses(result);
    a->output = add_view(a, domain);
    a->result = has_adjacent_elements(domain) ? result : NULL;
    int place = slot_of(a, result, format_of(result->type));
    if (place != a->output)
        add_instruction(a, move_variant(a, result->type),
                        (instruction){.per_row = per_row, .result = (uint16_t)a->output, .input = (uint16_t)place});
    end_chain(a);
    attach_links(a->code);
}
