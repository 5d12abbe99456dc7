/* Tells 0.30, 0.40 and 0.50 apart. Each of their schemas made its own number the default, which files leave out. */
#include "base/numbers.h"
#include "formats/tosa/legacy/old_schema.h"
#include "formats/tosa/read/source.h"

typedef struct evidence {
    int first, last;
    bool has_padded_transpose;
    bool lacks_accumulator;
    bool has_quant_info, changed_in_0_30;
} evidence;

static void narrow(evidence *found, int first, int last) {
    found->first = (int)max64(found->first, first);
    found->last = (int)min64(found->last, last);
}

/* A spatial dimension of the operator's operand, or -1. */
static int64_t extent(const name_map *tensors, fb_vector names, int operand, int axis) {
    const fb_table *tensor = operand < names.count ? names_find(tensors, fb_string_at(names, operand)) : NULL;
    fb_vector shape = tensor ? fb_vector_of(*tensor, TENSOR_SHAPE, 4) : (fb_vector){0};
    return shape.count == 4 ? fb_int32_at(shape, 1 + axis) : -1;
}

/* 0.30 subtracts out_pad, which may not be negative; later releases add it. */
static void weigh_transpose_conv(evidence *found, const name_map *tensors, fb_table op, old_attribute attribute) {
    fb_vector inputs = fb_vector_of(op, OPERATOR_INPUTS, 4), outputs = fb_vector_of(op, OPERATOR_OUTPUTS, 4);
    fb_vector pad = old_vector(attribute, "out_pad", 4), stride = old_vector(attribute, "stride", 4);
    for (int axis = 0; axis < 2 && pad.count == 4 && stride.count == 2; axis++) {
        int64_t before = fb_int32_at(pad, 2 * axis), after = fb_int32_at(pad, 2 * axis + 1);
        int64_t input = extent(tensors, inputs, 0, axis), kernel = extent(tensors, inputs, 1, axis);
        int64_t output = extent(tensors, outputs, 0, axis), whole = (input - 1) * fb_int32_at(stride, axis) + kernel;
        bool known = input > 0 && kernel > 0 && output > 0;
        if (!before && !after)
            continue;
        found->has_padded_transpose = true;
        if (before < 0 || after < 0 || (known && output >= whole))
            narrow(found, TOSA_0_40, TOSA_0_50);
        else if (known)
            narrow(found, TOSA_0_30, TOSA_0_30);
    }
}

static void weigh_operator(evidence *found, const name_map *tensors, fb_table op) {
    old_attribute attribute = old_attribute_of(op, TOSA_0_50);
    found->has_quant_info |= fb_has(op, OLD_OPERATOR_QUANT_INFO);
    found->changed_in_0_30 |= attribute.tag == OLD_TABLE || attribute.tag == OLD_TRANSPOSE_CONV ||
                              (attribute.tag == OLD_PAD && fb_has(op, OLD_OPERATOR_QUANT_INFO));
    if (old_has(attribute, "accum_dtype"))
        narrow(found, TOSA_0_50, TOSA_0_50);
    else if (old_slot(attribute, "accum_dtype") >= 0 && attribute.tag != OLD_POOL)
        found->lacks_accumulator = true;
    if (attribute.tag == OLD_TRANSPOSE_CONV)
        weigh_transpose_conv(found, tensors, op, attribute);
    if (attribute.tag == OLD_RESIZE && old_has(old_attribute_of(op, TOSA_0_30), "mode"))
        narrow(found, TOSA_0_30, TOSA_0_30);
    else if (attribute.tag == OLD_RESIZE)
        narrow(found, TOSA_0_40, TOSA_0_50);
}

static void weigh_block(evidence *found, arena *scratch, fb_table block) {
    fb_vector tensors = fb_vector_of(block, BLOCK_TENSORS, 4), operators = fb_vector_of(block, BLOCK_OPERATORS, 4);
    fb_table *tables = NEW_ARRAY(scratch, fb_table, tensors.count);
    name_map by_name = {0};
    for (int i = 0; i < tensors.count; i++) {
        tables[i] = fb_table_at(tensors, i);
        names_put(scratch, &by_name, tosa_text(tables[i], TENSOR_NAME), &tables[i]);
        tosart_type type = tosa_type(TOSA_0_50, (uint32_t)fb_int32(tables[i], TENSOR_TYPE, 0));
        if (type == TOSART_FP16 || type == TOSART_BF16)
            narrow(found, TOSA_0_50, TOSA_0_50);
    }
    for (int i = 0; i < operators.count; i++)
        weigh_operator(found, &by_name, fb_table_at(operators, i));
}

bool tosa_guess_release(tosa_source *source, int *first, int *last) {
    evidence found = {.first = TOSA_0_30, .last = TOSA_0_50};
    fb_vector blocks = fb_vector_of(source->root, ROOT_REGIONS, 4);
    for (int i = 0; i < blocks.count; i++)
        weigh_block(&found, &source->scratch, fb_table_at(blocks, i));
    if (found.has_quant_info && found.changed_in_0_30)
        found.last = 0;
    /* Only a hint, as a writer could leave the accumulator's type unknown. */
    if (found.lacks_accumulator && found.first < TOSA_0_50)
        narrow(&found, TOSA_0_30, TOSA_0_40);
    /* Evidence that conflicts leaves one release, whose rules then name the operator at fault. */
    *first = (int)min64(found.first, found.last);
    *last = found.last;
    return !found.has_padded_transpose || *first > TOSA_0_30 || *last == TOSA_0_30;
}
