/* Registers are blocks of scratch memory. Slots whose lives do not meet share one. */
#include "backends/cpu/expression/assembler.h"
#include "backends/cpu/tuning.h"
#include "base/numbers.h"

enum { UNBOUNDED_BLOCK = 1 << 30 };

/* Time counts the instructions and their links. */
typedef struct lifetime {
    int first, last;
} lifetime;

static void touch(lifetime *life, int now) {
    *life = (lifetime){life->first ? life->first : now, now};
}

static lifetime *find_lifetimes(const assembler *a) {
    const cpu_expression *code = a->code;
    lifetime *lives = NEW_ARRAY(a->builder->memory, lifetime, code->slots.count);
    int now = 0;
    for (const instruction *each = code->instructions.at; each != code->instructions.at + code->instructions.count;
         each++) {
        now++;
        touch(&lives[each->input], now);
        touch(&lives[each->second], now);
        touch(&lives[each->result], now);
        for (const chain_link *link = each->links; link && link->code != DO_END; link++, now++)
            for (int i = 0; i < LINK_OPERANDS; i++)
                touch(&lives[link->operands[i]], now);
    }
    return lives;
}

/* Numbers the registers, in their offsets, and returns how many there are. Slots are in the order of their births. */
static int number_registers(const assembler *a) {
    slot *slots = a->code->slots.at;
    const lifetime *lives = find_lifetimes(a);
    int *holder = NEW_ARRAY(a->builder->memory, int, a->code->slots.count), count = 0;
    for (int next = 0; next < a->code->slots.count; next++) {
        if (slots[next].kind < SLOT_BLOCK)
            continue;
        /* Only slots of one layout share, so an instruction may overwrite what it has just read. */
        int chosen = 0;
        for (; chosen < count; chosen++) {
            int old = holder[chosen];
            if (lives[old].last <= lives[next].first && slots[old].kind == slots[next].kind &&
                slots[old].size == slots[next].size)
                break;
        }
        if (chosen == count)
            count++;
        holder[chosen] = next;
        slots[next].address.offset = chosen;
    }
    return count;
}

/* For each element of a block. */
static int64_t bytes_in_cache(const cpu_expression *code) {
    int64_t bytes = 0, registers = 0;
    for (const slot *each = code->slots.at; each != code->slots.at + code->slots.count; each++) {
        bool is_new = each->kind >= SLOT_BLOCK && each->address.offset == registers;
        bool varies = each->kind == SLOT_VIEW && (each->view->rank == 1 || each->view->strides[each->view->rank - 2]);
        if (is_new)
            registers++;
        if (each->kind == SLOT_SOURCE || varies || (is_new && each->kind == SLOT_BLOCK))
            bytes += each->size;
    }
    return max64(bytes, 1);
}

/* If it is so, and registers leave no gaps either, every instruction sees a block as one long row. */
static bool views_leave_no_gaps(const cpu_expression *code) {
    for (const slot *each = code->slots.at; each != code->slots.at + code->slots.count; each++) {
        const plan_view *view = each->view;
        if (each->kind == SLOT_ROW_VIEW || each->kind == SLOT_SPREAD)
            return false;
        if (view && (view->rank < 2 || view->strides[view->rank - 2] != view->dims[view->rank - 1]))
            return false;
    }
    return true;
}

void assign_registers(assembler *a, bool whole_rows) {
    cpu_expression *code = a->code;
    int registers = number_registers(a);
    code->pads_rows = whole_rows || !views_leave_no_gaps(code);
    /* A block's registers share the first-level cache with the tensors that pass through. */
    int64_t room = l1_eighths(a->builder->target, EXPRESSION_BLOCK_EIGHTHS);
    int64_t block =
        clamp64(room / bytes_in_cache(code) & -EXPRESSION_MIN_BLOCK, EXPRESSION_MIN_BLOCK, EXPRESSION_MAX_BLOCK);
    if (whole_rows) {
        int64_t pitch = round_up(code->domain->dims[code->domain->rank - 1], code->lanes);
        block = max64(block, pitch * clamp64(EXPRESSION_MAX_BLOCK / pitch, 1, STRIP_VECTORS));
    }
    code->block_elements = registers ? block : max64(block, UNBOUNDED_BLOCK);
    /* The gap keeps registers from lying a multiple of a page apart, which makes loads wait for unrelated stores. */
    int64_t register_bytes = round_up(block * 4, CACHE_LINE) + 5 * (int64_t)CACHE_LINE;
    for (slot *each = code->slots.at; each != code->slots.at + code->slots.count; each++)
        if (each->kind >= SLOT_BLOCK)
            each->address.offset *= register_bytes;
    code->operands_offset = (size_t)(registers * register_bytes);
    cpu_reserve_expression_scratch(a->builder,
                                   code->operands_offset + (size_t)code->slots.count * sizeof(block_operand));
}
