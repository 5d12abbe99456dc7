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

static bool is_register(const slot *s) {
    return s->kind >= SLOT_BLOCK;
}

static void renumber_operands(cpu_expression *code, const uint16_t *numbers) {
    for (int i = 0; i < code->instructions.count; i++) {
        instruction *each = &code->instructions.at[i];
        each->input = numbers[each->input];
        each->second = numbers[each->second];
        each->result = numbers[each->result];
    }
    for (int i = 0; i < code->links.count; i++) {
        uint16_t *operands = code->links.at[i].operands;
        for (int j = 0; j < LINK_OPERANDS; j++)
            operands[j] = numbers[operands[j]];
    }
}

/* Leaves one slot for each register, since every block has to place them all. Slots are in the order of their births.
 */
static void share_registers(const assembler *a) {
    cpu_expression *code = a->code;
    slot *slots = code->slots.at;
    lifetime *lives = find_lifetimes(a);
    uint16_t *numbers = NEW_ARRAY(a->builder->memory, uint16_t, code->slots.count);
    int kept = 0;
    for (int next = 0; next < code->slots.count; next++) {
        /* Only slots of one layout share, so an instruction may overwrite what it has just read. */
        int chosen = is_register(&slots[next]) ? 0 : kept;
        for (; chosen < kept; chosen++)
            if (lives[chosen].last <= lives[next].first && slots[chosen].kind == slots[next].kind &&
                slots[chosen].size == slots[next].size)
                break;
        if (chosen == kept)
            kept++;
        slots[chosen] = slots[next];
        lives[chosen] = lives[next];
        numbers[next] = (uint16_t)chosen;
    }
    code->slots.count = kept;
    renumber_operands(code, numbers);
}

static int count_registers(const cpu_expression *code) {
    int count = 0;
    for (int i = 0; i < code->slots.count; i++)
        if (is_register(&code->slots.at[i]))
            count++;
    return count;
}

/* For each element of a block. */
static int64_t bytes_in_cache(const cpu_expression *code) {
    int64_t bytes = 0;
    for (const slot *each = code->slots.at; each != code->slots.at + code->slots.count; each++) {
        bool varies = each->kind == SLOT_VIEW && (each->view->rank == 1 || each->view->strides[each->view->rank - 2]);
        if (each->kind == SLOT_SOURCE || each->kind == SLOT_BLOCK || varies)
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
    share_registers(a);
    code->pads_rows = whole_rows || !views_leave_no_gaps(code);
    /* A block's registers share the first-level cache with the tensors that pass through. */
    int64_t room = l1_eighths(a->builder->target, EXPRESSION_BLOCK_EIGHTHS);
    int64_t block =
        clamp64(room / bytes_in_cache(code) & -EXPRESSION_MIN_BLOCK, EXPRESSION_MIN_BLOCK, EXPRESSION_MAX_BLOCK);
    if (whole_rows) {
        int64_t pitch = round_up(code->domain->dims[code->domain->rank - 1], code->lanes);
        block = max64(block, pitch * clamp64(EXPRESSION_MAX_BLOCK / pitch, 1, STRIP_VECTORS));
    }
    code->block_elements = count_registers(code) ? block : max64(block, UNBOUNDED_BLOCK);
    /* The gap keeps registers from lying a multiple of a page apart, which makes loads wait for unrelated stores. */
    int64_t register_bytes = round_up(block * 4, CACHE_LINE) + 5 * (int64_t)CACHE_LINE;
    for (slot *each = code->slots.at; each != code->slots.at + code->slots.count; each++)
        if (is_register(each)) {
            each->address.offset = (int64_t)code->operands_offset;
            code->operands_offset += (size_t)register_bytes;
        }
    cpu_reserve_expression_scratch(a->builder,
                                   code->operands_offset + (size_t)code->slots.count * sizeof(block_operand));
}
