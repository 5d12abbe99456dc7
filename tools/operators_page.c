/* Prints docs/operators.md from the operator table and the planner's rules. */
#include <stdio.h>

#include "ir/type_rows.h"
#include "plan/tuned.h"

static const char introduction[] =
    "# Operators\n\n"
    "`make docs` writes this page from the operator table.\n\n"
    "Each line of types stands for every choice of one from each list: `A by B → C` has operands of types A and B and\n"
    "a result of type C, and `acc` is the `acc_type`. `scaled` is any block-scaled tensor.\n\n"
    "What is not tuned runs in the reference interpreter, and `tosart bench --profile` shows which steps do. A tuned\n"
    "operator does too if a tensor has a rank above 8, if its zero points, shifts or table arrive with the run,\n"
    "or if it is a MUL of int64 with a shift. A RESCALE of int48 is tuned where it directly follows a convolution or "
    "MATMUL.\n";

static ir_type_set result_types(const ir_signature *signature, const ir_type_row *row) {
    int variable = signature->outputs ? *signature->outputs - '0' : 0;
    return variable >= 0 && variable < TYPE_VARIABLES ? row->types[variable] : 1u << TOSART_BOOL;
}

static void print_types(const char *before, ir_type_set types) {
    for (int type = 0; type <= TYPE_BLOCK_SCALED; type++)
        if (types >> type & 1) {
            printf("%s%s", before, type == TYPE_BLOCK_SCALED ? "scaled" : tosart_type_name((tosart_type)type));
            before = ", ";
        }
}

static void print_row(const ir_signature *signature, const ir_type_row *row) {
    bool is_reversed = signature->inputs && *signature->inputs == '1';
    int result = signature->outputs ? *signature->outputs - '0' : 0;
    print_types("", row->types[is_reversed]);
    if (result != 1 && !is_reversed)
        print_types(" by ", row->types[1]);
    if (result != is_reversed && row->types[0] && *signature->outputs != 's')
        print_types(" → ", result_types(signature, row));
    print_types("; acc ", row->types[ACCUMULATOR_VARIABLE]);
}

static void print_rows(const ir_signature *signature, ir_edition first, ir_edition last) {
    const char *separator = " ";
    for (const ir_type_row *row = signature->rows; row < signature->rows + signature->row_count; row++)
        if (row->edition >= first && row->edition <= last) {
            printf("%s%s", separator, row->types[0] ? "" : signature->outputs ? "shape" : "any");
            print_row(signature, row);
            separator = "<br>";
        }
    printf(" |");
}

/* The planner never sees products of blocks, which a pass makes plain ones, and the CPU has kernels for their casts. */
static bool is_tuned(tosart_op op, int type, int result) {
    if (op == TOSART_OP_MATMUL_T_BLOCK_SCALED || op == TOSART_OP_CONV2D_BLOCK_SCALED ||
        op == TOSART_OP_CAST_TO_BLOCK_SCALED || op == TOSART_OP_CAST_FROM_BLOCK_SCALED)
        return true;
    if (type == TYPE_BLOCK_SCALED || result == TYPE_BLOCK_SCALED)
        return op == TOSART_OP_CAST || ir_op(op)->family == FAMILY_CONTRACTION;
    return plan_is_tuned(op, (tosart_type)type, (tosart_type)result) || plan_is_wide_map(op, (tosart_type)type);
}

/* Gives the types of first operands and results that kernels take, and those that they leave. */
static void sort_types(tosart_op op, const ir_signature *signature, ir_type_set *tuned, ir_type_set *plain) {
    for (const ir_type_row *row = signature->rows; row < signature->rows + signature->row_count; row++)
        for (int type = 0; type <= TYPE_BLOCK_SCALED && row->edition != EDITION_LIFTED; type++) {
            ir_type_set results = *signature->outputs == '0' ? 1u << type : result_types(signature, row);
            for (int result = 0; result <= TYPE_BLOCK_SCALED && row->types[0] >> type & 1; result++)
                if (results >> result & 1)
                    *(is_tuned(op, type, result) ? tuned : plain) |= 1u << type | 1u << result;
        }
    *plain &= ~*tuned;
}

static void print_tuning(tosart_op op, const ir_signature *signature) {
    ir_type_set tuned = 0, plain = 0;
    ir_family family = ir_op(op)->family;
    if (family == FAMILY_SHAPE || op == TOSART_OP_VARIABLE || (signature->inputs && !*signature->inputs)) {
        printf(" nothing to run");
    } else if (family == FAMILY_CONTROL) {
        printf(op == TOSART_OP_CUSTOM ? " the plug-in's code" : " all");
    } else {
        sort_types(op, signature, &tuned, &plain);
        printf(tuned ? " all" : " none");
        print_types(" but ", tuned ? plain : 0);
    }
    puts(" |");
}

int main(void) {
    fputs(introduction, stdout);
    for (tosart_op op = TOSART_OP_UNKNOWN + 1; op < TOSART_OP_COUNT; op++) {
        bool is_draft = op > TOSART_OP_CONST_SHAPE;
        if (op == TOSART_OP_UNKNOWN + 1)
            puts("\n## TOSA 1.0\n\n| Operator | Types | The 1.1 draft adds | Tuned |\n|---|---|---|---|");
        if (op == TOSART_OP_CONST_SHAPE + 1)
            puts("\n## New in the 1.1 draft\n\n| Operator | Types | Tuned |\n|---|---|---|");
        const ir_signature *signature = ir_signature_of(op, 2);
        printf("| `%s` |", tosart_op_name(op));
        if (!is_draft)
            print_rows(signature, EDITION_1_0, EDITION_1_0);
        print_rows(signature, is_draft ? EDITION_1_0 : EDITION_DRAFT, EDITION_DRAFT);
        print_tuning(op, signature);
    }
    return 0;
}
