/* What applies to every operator, and the way to each family's rules. */
#include "verify/rules.h"

#include <string.h>

enum { MX_BLOCK_SIZE = 32 };

static bool expect_count(checker *c, const char *letters, int count, const char *rule) {
    if (!letters)
        return true;
    int least = (int)strcspn(letters, "+");
    bool open = letters[least];
    return EXPECT(c, open ? count >= least : count == least, NULL, rule, "it is %d, not %d%s", count, least,
                  open ? " or more" : "");
}

static bool check_operand_counts(checker *c) {
    const ir_node *node = c->node;
    const ir_signature *signature = ir_signature_of(node->op, node->outputs.count);
    return EXPECT(c, signature->rows, NULL, "the operator must be one of TOSA's", "its number is %d", (int)node->op) &&
           expect_count(c, signature->inputs, node->inputs.count, "the number of inputs must suit the operator") &&
           expect_count(c, signature->outputs, node->outputs.count, "the number of outputs must suit the operator");
}

static void check_nan_mode(checker *c) {
    tosart_nan_mode *mode = &c->node->attrs.nan_mode;
    if (!(ir_op(c->node->op)->attributes & ATTR_NAN_MODE) || *mode == TOSART_NAN_PROPAGATE ||
        *mode == TOSART_NAN_IGNORE)
        return;
    EXPECT(c, !c->is_strict || c->is_lifted || !type_is_float(input(c, 0)->type), NULL,
           "nan_mode must be PROPAGATE or IGNORE", "it is %d", (int)*mode);
    *mode = TOSART_NAN_PROPAGATE;
}

static void check_list_sizes(checker *c) {
    const ir_node *node = c->node;
    static const char rule[] = "a list must be within MAX_TENSOR_LIST_SIZE";
    if (!c->is_strict)
        return;
    int listed = ir_has_trait(node->op, TRAIT_CONDITION_FIRST) ? node->inputs.count - 1 : node->inputs.count;
    check_level(c, NULL, "the number of inputs", listed, rule, c->level.tensor_list_size);
    check_level(c, NULL, "the number of outputs", node->outputs.count, rule, c->level.tensor_list_size);
}

static void note_dynamic_parameters(checker *c) {
    for (int i = 0; i < c->declared->inputs.count; i++) {
        const ir_tensor *operand = c->declared->inputs.at[i];
        bool is_computed_shape = operand->type == TOSART_SHAPE && operand->producer;
        if (ir_is_parameter(c->node->op, i) && !ir_is_constant(operand) && !is_computed_shape)
            c->found.features |= FEATURE(EXT_DYNAMIC);
    }
}

bool report_no_rule(checker *c) {
    return report(c, TOSART_INVALID_GRAPH, NULL, "the verifier must know the operator", "it has no rule for it");
}

typedef void rule_function(checker *c);

static rule_function *rule_of(tosart_op op) {
    static rule_function *const by_operator[TOSART_OP_COUNT] = {
        [TOSART_OP_FFT2D] = check_fft,
        [TOSART_OP_RFFT2D] = check_fft,
        [TOSART_OP_MATMUL] = check_matmul,
        [TOSART_OP_MATMUL_T] = check_matmul,
        [TOSART_OP_MATMUL_T_BLOCK_SCALED] = check_matmul,
        [TOSART_OP_CONV2D_BLOCK_SCALED] = check_convolution,
        [TOSART_OP_RESIZE] = check_resize,
        [TOSART_OP_RESHAPE] = check_reshape,
        [TOSART_OP_RESHAPE_BLOCK_SCALED] = check_reshape,
        [TOSART_OP_GATHER] = check_indexing,
        [TOSART_OP_SCATTER] = check_indexing,
        [TOSART_OP_ROW_GATHER] = check_indexing,
        [TOSART_OP_ROW_GATHER_BLOCK_SCALED] = check_indexing,
        [TOSART_OP_CAST_FROM_BLOCK_SCALED] = check_scaled_cast,
        [TOSART_OP_CAST_TO_BLOCK_SCALED] = check_scaled_cast,
        [TOSART_OP_VARIABLE_READ] = check_layout,
        [TOSART_OP_VARIABLE_WRITE] = check_layout,
    };
    static rule_function *const by_family[] = {
        [FAMILY_ELEMENTWISE] = check_elementwise, [FAMILY_REDUCTION] = check_reduction,
        [FAMILY_CONTRACTION] = check_convolution, [FAMILY_WINDOW] = check_pool,
        [FAMILY_LAYOUT] = check_layout,           [FAMILY_SHAPE] = check_shape_operator,
    };
    return by_operator[op] ? by_operator[op] : by_family[ir_op(op)->family];
}

static bool has_ranked_inputs(const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.at[i]->rank < 0)
            return false;
    return true;
}

bool check_node(checker *c) {
    c->phase = PHASE_BUILD;
    bool is_legal = check_operand_counts(c) && check_types(c);
    c->phase = PHASE_VALIDATE;
    if (!is_legal)
        return false;
    check_list_sizes(c);
    check_nan_mode(c);
    note_dynamic_parameters(c);
    rule_function *rule = rule_of(c->node->op);
    if (!rule || !has_ranked_inputs(c->node))
        return true;
    int64_t problems_before = c->problem_count;
    rule(c);
    c->phase = PHASE_RUN;
    if (!c->is_running && !c->depth && c->problem_count == problems_before)
        check_constant_data(c);
    c->phase = PHASE_VALIDATE;
    return true;
}

static void check_scaled_tensor(checker *c, const ir_tensor *tensor) {
    bool is_mx = tensor->type != TOSART_FP8UE8M0 && ir_features_of_type(tensor->type, true) & FEATURE(EXT_MX_COMMON);
    if (EXPECT(c, is_mx && tensor->scale_type == TOSART_FP8UE8M0 && tensor->block_size == MX_BLOCK_SIZE, tensor,
               "a block-scaled tensor must have 32 values of an MX type to each fp8ue8m0 scale",
               "it is %s with %s scales", spell_type(tensor).text, tosart_type_name(tensor->scale_type)) &&
        EXPECT(c, tensor->rank != 0, tensor, "a block-scaled tensor must have an axis", "its rank is 0") &&
        tensor->rank > 0)
        expect_blocks(c, tensor, tensor->dims[tensor->rank - 1], tensor->block_size);
}

void check_tensor(checker *c, const ir_tensor *tensor) {
    EXPECT(c, tensor->type > TOSART_TYPE_UNKNOWN && tensor->type <= TOSART_MXINT8, tensor,
           "the element type must be one of TOSA's", "its number is %d", (int)tensor->type);
    if (tensor->block_size)
        check_scaled_tensor(c, tensor);
    /* An error, where other level checks are unpredictable: Arm's model and conformance tests have it so. */
    EXPECT(c, tensor->rank <= c->level.rank, tensor, "the rank must be within MAX_RANK",
           "it is %d and the level allows %lld", tensor->rank, number(c->level.rank));
    c->found.is_dynamic |= !ir_is_static(tensor) || (tensor->type == TOSART_SHAPE && !tensor->data);
    if (!ir_is_static(tensor))
        return;
    static const char rule[] = "a tensor's size must be within MAX_LOG2_SIZE";
    wide_int most = ((wide_int)1 << c->level.log2_size) - 1;
    if (check_level(c, tensor, "the number of elements", ir_count(tensor), rule, saturate(min64(most, INT64_MAX - 1))))
        check_level(c, tensor, "the number of bytes", (wide_int)ir_count(tensor) * ceil_div(type_bits(tensor->type), 8),
                    rule, saturate(2 * most + 1));
}

bool expect_block_size(checker *c) {
    int size = c->node->attrs.block_size;
    return EXPECT(c, size == MX_BLOCK_SIZE, NULL, "scaled values must have a block size of 32", "it is %d", size);
}

bool expect_form(checker *c) {
    int size = c->node->attrs.block_size;
    if (c->node->outputs.count == 2)
        return expect_block_size(c);
    return EXPECT(c, size == 1, NULL, "values without scales must have a block size of 1", "it is %d", size);
}
