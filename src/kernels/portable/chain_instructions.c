/* The loop that runs a chain, and the stages that load and store. */
#include "kernels/portable/stage.h"

static bool chain_rows_adjoin(const chain_link *link, const block_operand *operands, int64_t columns) {
    for (; link->code != DO_END; link++)
        for (int i = 0; i < LINK_OPERANDS && link->operands[i]; i++)
            if (!rows_adjoin(&operands[link->operands[i]], columns))
                return false;
    return true;
}

/* Strips run across the rows as far as they fit, then down the columns that are left. The corner goes singly. */
static void run_chain(const instruction *self, const block_operand *operands, int64_t rows, int64_t columns) {
    enum { SPAN = STRIP_VECTORS * LANES };
    const chain_link *first = self->links;
    wide_stage *wide = (wide_stage *)first->wide;
    const vi32 z = {0};
    if (rows > 1 && chain_rows_adjoin(first, operands, columns)) {
        columns *= rows;
        rows = 1;
    }
    const int64_t across = columns & -SPAN, down = rows & -STRIP_VECTORS;
    for (int64_t row = 0; row < rows && across; row++)
        for (int64_t column = 0; column < across; column += SPAN)
            wide(first, operands, row, column, false, LANES, z, z, z, z, z, z, z, z);
    for (int64_t row = 0; row < down; row += STRIP_VECTORS)
        for (int64_t column = across; column < columns; column += LANES)
            wide(first, operands, row, column, true, (int)min64(columns - column, LANES), z, z, z, z, z, z, z, z);
    for (int64_t row = down; row < rows; row++)
        for (int64_t column = across; column < columns; column += LANES)
            ((single_stage *)first->single)(first, operands, row, column, true, (int)min64(columns - column, LANES), z);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
static void end_wide(STRIP_PARAMETERS, vi32 v0, vi32 v1, vi32 v2, vi32 v3, vi32 v4, vi32 v5, vi32 v6, vi32 v7) {}
static void end_single(STRIP_PARAMETERS, vi32 v0) {}
// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

ALWAYS_INLINE void load(strip s, vi32 *v, element_format format) {
    strip_place from = place_of(s, 0);
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        v[i] = load_lanes(format, from.at + i * from.step);
}

ALWAYS_INLINE void store_bytes(strip_place to, const vi32 *v) {
    UNROLL
    for (int first = 0; first < STRIP_VECTORS; first += 4) {
        vi8 bytes = vec_narrow_i8(v[first], v[first + 1], v[first + 2], v[first + 3]);
        if (to.step == LANES) {
            vec_store_bytes(to.at + first * to.step, bytes);
            continue;
        }
        UNROLL
        for (int i = 0; i < 4; i++)
            vec_store_quarter(to.at + (first + i) * to.step, bytes, i);
    }
}

ALWAYS_INLINE void store(strip s, const vi32 *v, element_format format) {
    strip_place to = place_of(s, 0);
    if (s.lanes < LANES && !s.operands[s.link->operands[0]].padded) {
        UNROLL
        for (int i = 0; i < s.vectors; i++)
            store_some_lanes(format, to.at + i * to.step, v[i], s.lanes);
    } else if (format == FORMAT_I8 && s.vectors == STRIP_VECTORS) {
        store_bytes(to, v);
    } else {
        UNROLL
        for (int i = 0; i < s.vectors; i++)
            store_lanes(format, to.at + i * to.step, v[i]);
    }
}

ALWAYS_INLINE void narrow(strip s, vi32 *v, element_format format) {
    UNROLL
    for (int i = 0; i < s.vectors; i++)
        v[i] = narrow_lanes(format, v[i]);
}

#define NARROW_FORMATS(X) X(I8, 1) X(I16, 1) X(FP16, 1) X(BF16, 2) X(E4M3, 5) X(E5M2, 5)
#define FORMATS(X) X(WORD, 1) X(BOOL, 1) NARROW_FORMATS(X)

#define TRANSFER_STAGES(format, cycles) \
    STAGE(load_##format, load, FORMAT_##format) STAGE(store_##format, store, FORMAT_##format)
#define TRANSFER_VARIANTS(format, cycles)                            \
    {DO_LOAD, FORMAT_##format, cycles, STAGE_FIELDS(load_##format)}, \
        {DO_STORE, FORMAT_##format, cycles, STAGE_FIELDS(store_##format)},
#define NARROW_STAGE(format, cycles) STAGE(narrow_##format, narrow, FORMAT_##format)
#define NARROW_VARIANT(format, cycles) {DO_NARROW, FORMAT_##format, cycles, STAGE_FIELDS(narrow_##format)},

FORMATS(TRANSFER_STAGES)
NARROW_FORMATS(NARROW_STAGE)

static const instruction_variant variants[] = {{DO_CHAIN, FORMAT_WORD, 0, .kernel = run_chain},
                                               {DO_END, FORMAT_WORD, 0, STAGE_FIELDS(end)},
                                               FORMATS(TRANSFER_VARIANTS) NARROW_FORMATS(NARROW_VARIANT)};
const instruction_list FOR_ISA(chain_instructions) = {variants, COUNT_OF(variants), LANES};
