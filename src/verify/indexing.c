/* GATHER, SCATTER and the row gathers. */
#include "verify/rules.h"

/* Where the row count is not a constant, only the declared output can tell it. */
static int64_t gathered_rows(checker *c, const ir_tensor *row_count, int64_t indices) {
    const ir_tensor *result = output(c, 0);
    if (!expect_scalar(c, row_count))
        return UNKNOWN;
    if (!ir_is_constant(row_count)) {
        int64_t rows = result->rank == 3 ? result->dims[1] : UNKNOWN;
        EXPECT(c, rows == UNKNOWN || indices == UNKNOWN || rows % indices == 0, result,
               "there must be as many rows for each index", "there are %lld for %lld", number(rows), number(indices));
        return UNKNOWN;
    }
    int64_t count = ir_int_at(row_count, 0);
    if (!EXPECT(c, count >= 1, row_count, "the row count must be at least 1", "it is %lld", number(count)))
        return UNKNOWN;
    return multiply_dims(indices, count);
}

void check_indexing(checker *c) {
    tosart_op op = c->node->op;
    int parts = c->node->outputs.count;
    const ir_tensor *values = input(c, 0), *indices = input(c, parts);
    if ((op == TOSART_OP_ROW_GATHER_BLOCK_SCALED && !expect_form(c)) || !expect_rank(c, values, 3) ||
        !expect_shape(c, indices, 2, (int64_t[]){values->dims[0], UNKNOWN},
                      "there must be a row of indices for each batch"))
        return;
    int64_t dims[] = {better_known(values->dims[0], indices->dims[0]), indices->dims[1], values->dims[2]};
    if (op == TOSART_OP_SCATTER) {
        expect_shape(c, input(c, 2), 3, dims, "there must be a row of the input for each index");
        dims[1] = values->dims[1];
    } else if (op != TOSART_OP_GATHER) {
        dims[1] = gathered_rows(c, input(c, parts + 1), dims[1]);
    }
    if (derive(c, output(c, 0), 3, dims) && parts == 2) {
        check_scales(c, input(c, 1), values);
        check_scales(c, output(c, 1), output(c, 0));
    }
    c->phase = PHASE_RUN;
    bool must_fit = op != TOSART_OP_GATHER && ir_is_static(values) && ir_is_static(indices) &&
                    ir_is_static(output(c, 0)) && output(c, 0)->rank == 3;
    if (!must_fit)
        return;
    int64_t needed = op == TOSART_OP_SCATTER ? indices->dims[1] : output(c, 0)->dims[1] / indices->dims[1];
    REQUIRE(c, needed <= values->dims[1], values, "there must be enough rows for the indices",
            "%lld are needed of %lld", number(needed), number(values->dims[1]));
}
