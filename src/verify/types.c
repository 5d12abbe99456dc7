/* Matches a node's operands with its operator's type rows. */
#include <stdio.h>
#include <string.h>

#include "verify/rules.h"

typedef struct binding {
    const ir_tensor *variables[TYPE_VARIABLES];
    bool has_scales;
} binding;

static tosart_type zero_point_type(const ir_tensor *values) {
    return values->block_size ? TOSART_FP32 : values->type;
}

static tosart_type fixed_type(const checker *c, char letter, const binding *bound) {
    switch (letter) {
    case 'a':
    case 'b':
        return zero_point_type(bound->variables[letter - 'a']);
    case 's':
        return TOSART_SHAPE;
    case 'B':
        return TOSART_BOOL;
    case 'c':
        return TOSART_INT8;
    case 'e':
        return TOSART_FP8UE8M0;
    case 'm':
        return c->node->attrs.scale32 ? TOSART_INT32 : TOSART_INT16;
    default:
        return TOSART_INT32;
    }
}

static bool bind_operand(checker *c, char letter, const ir_tensor *operand, binding *bound) {
    ir_tensor fixed = {0};
    const ir_tensor *wanted = &fixed;
    if (letter >= '0' && letter < '0' + TYPE_VARIABLES) {
        const ir_tensor **variable = &bound->variables[letter - '0'];
        wanted = *variable = *variable ? *variable : operand;
    } else {
        fixed.type = fixed_type(c, letter, bound);
    }
    bound->has_scales |= letter == 'e';
    return EXPECT(c, same_type(operand, wanted), operand, "an operand's type must suit the others", "it is %s, not %s",
                  spell_type(operand).text, spell_type(wanted).text);
}

static bool bind_operands(checker *c, const char *letters, const ir_tensors *operands, binding *bound) {
    bool matches = true;
    for (int i = 0; i < operands->count; i++) {
        matches &= bind_operand(c, *letters, operands->at[i], bound);
        if (letters[1] != '+')
            letters++;
    }
    return matches;
}

static ir_type_set type_bit(const ir_tensor *tensor) {
    if (tensor->block_size)
        return 1u << TYPE_BLOCK_SCALED;
    return (unsigned)tensor->type < TYPE_BLOCK_SCALED ? 1u << tensor->type : 0;
}

static bool row_matches(const ir_type_row *row, const binding *bound) {
    for (int i = 0; i < TYPE_VARIABLES; i++)
        if (bound->variables[i] && !(row->types[i] & type_bit(bound->variables[i])))
            return false;
    return true;
}

static ir_spelling spell_binding(const binding *bound) {
    ir_spelling spelling = {""};
    for (int i = 0; i < TYPE_VARIABLES; i++) {
        size_t length = strlen(spelling.text);
        if (bound->variables[i])
            snprintf(spelling.text + length, sizeof spelling.text - length, "%s%s%.24s", length ? ", " : "",
                     i == ACCUMULATOR_VARIABLE ? "acc_type " : "", spell_type(bound->variables[i]).text);
    }
    return spelling;
}

static void note_features(checker *c, const ir_type_row *row, const binding *bound) {
    c->found.features |= row->features;
    if (row->edition == EDITION_DRAFT && !c->found.draft_node)
        c->found.draft_node = c->node;
    for (int i = 0; i < TYPE_VARIABLES; i++) {
        const ir_tensor *tensor = bound->variables[i];
        if (tensor)
            c->found.features |= ir_features_of_type(tensor->type, tensor->block_size || bound->has_scales);
    }
}

bool check_types(checker *c) {
    const ir_node *node = c->node;
    const ir_signature *signature = ir_signature_of(node->op, node->outputs.count);
    ir_tensor accumulator = {.type = node->attrs.acc_type};
    binding bound = {0};
    if (ir_op(node->op)->attributes & ATTR_ACC_TYPE)
        bound.variables[ACCUMULATOR_VARIABLE] = &accumulator;
    if (signature->inputs) {
        bool inputs_match = bind_operands(c, signature->inputs, &node->inputs, &bound);
        if (!bind_operands(c, signature->outputs, &node->outputs, &bound) || !inputs_match)
            return false;
    }
    for (int i = 0; i < signature->row_count; i++) {
        const ir_type_row *row = &signature->rows[i];
        if ((row->edition != EDITION_LIFTED || c->is_lifted) && row_matches(row, &bound)) {
            note_features(c, row, &bound);
            return true;
        }
    }
    return report(c, TOSART_INVALID_GRAPH, NULL, "the types must be among the operator's", "they are %s",
                  spell_binding(&bound).text);
}
