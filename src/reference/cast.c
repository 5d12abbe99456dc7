/* CAST, and the casts from and to block-scaled tensors. */
#include "reference/evaluation.h"

enum { CHUNK = 256, SCALE_EXPONENT_LIMIT = 127 };

static void cast_integers(evaluation *e) {
    tosart_type from = input_of(e, 0)->type, to = output_of(e)->type;
    bool is_unsigned = e->node->attrs.input_unsigned;
    for (int64_t i = 0, count = ir_count(output_of(e)); i < count; i++) {
        int64_t value = is_unsigned ? zero_extend(int_input(e, 0, i), from) : int_input(e, 0, i);
        if (type_is_float(to))
            put_float(e, i, is_unsigned ? (double)(uint64_t)value : (double)value);
        else
            put_int(e, i, to == TOSART_BOOL ? value != 0 : value);
    }
}

/* The specification gives a NaN no integer. Arm's model goes on, with the least int32 or with a narrow 0. */
static double replace_nan(evaluation *e, int64_t element) {
    tosart_type to = output_of(e)->type;
    if (e->checks == CHECK_LIKE_ARM)
        return to == TOSART_INT32 ? INT32_MIN : 0;
    report_violation(e, element, "input '%s' must be a number to become %s, but is NaN", input_of(e, 0)->name,
                     tosart_type_name(to));
    return 0;
}

static void cast_floats(evaluation *e, operand source) {
    tosart_type to = output_of(e)->type;
    for (int64_t first = 0, count = ir_count(output_of(e)); first < count; first += CHUNK) {
        double values[CHUNK];
        int64_t length = min64(CHUNK, count - first);
        read_doubles(source, first, length, values);
        for (int64_t i = 0; !type_is_float(to) && to != TOSART_BOOL && i < length; i++)
            if (isnan(values[i]))
                values[i] = replace_nan(e, first + i);
        /* The error that a scaled value may have is bounded by its scale. */
        for (int64_t i = 0; source.scales && wants_bounds(e) && i < length; i++)
            values[i] = load_float(source.scale_type, source.scales, (first + i) / source.block_size);
        for (int64_t i = 0; to == TOSART_BOOL && i < length; i++)
            values[i] = values[i] != 0;
        tosart_from_doubles(to, values, (size_t)length, (char *)e->outputs[0] + (size_t)first * tosart_type_size(to));
    }
}

/* Half a step past the type's largest value: every smaller magnitude rounds without overflow. */
static double overflow_threshold(tosart_type type) {
    switch (type) {
    case TOSART_FP8E4M3:
        return 464;
    case TOSART_FP8E5M2:
        return 61440;
    case TOSART_FP6E3M2:
        return 30;
    case TOSART_FP6E2M3:
        return 7.75;
    case TOSART_FP4E2M1:
        return 7;
    default:
        return 255.0 / 128;
    }
}

/* The least power of two under which `largest` does not overflow. Only fp8e4m3 rounds its threshold down. */
static double block_scale(double largest, tosart_type type) {
    if (!isfinite(largest))
        return NAN;
    int exponent = -SCALE_EXPONENT_LIMIT;
    if (largest > 0 && frexp(largest / overflow_threshold(type), &exponent) == 0.5 && type == TOSART_FP8E4M3)
        exponent--;
    return ldexp(1, (int)clamp64(exponent, -SCALE_EXPONENT_LIMIT, SCALE_EXPONENT_LIMIT));
}

static void cast_to_blocks(const evaluation *e, int block_size, tosart_type scale_type, void *scales) {
    const ir_tensor *output = output_of(e);
    tosart_type declared = output->type == TOSART_FP64 ? output->declared : output->type;
    for (int64_t block = 0, blocks = ir_count(output) / block_size; block < blocks; block++) {
        int64_t first = block * block_size;
        double largest = 0;
        for (int i = 0; i < block_size; i++)
            largest = float_max(largest, fabs(float_input(e, 0, first + i)), TOSART_NAN_PROPAGATE);
        double scale = block_scale(largest, declared);
        store_float(scale_type, scales, block, scale);
        for (int i = 0; i < block_size; i++)
            put_float(e, first + i, float_input(e, 0, first + i) / scale);
    }
}

void evaluate_cast(evaluation *e) {
    const ir_tensor *output = output_of(e);
    if (e->node->op == TOSART_OP_CAST_TO_BLOCK_SCALED)
        cast_to_blocks(e, e->node->attrs.block_size, e->node->outputs.at[1]->type, e->outputs[1]);
    else if (e->node->op == TOSART_OP_CAST_FROM_BLOCK_SCALED)
        cast_floats(e, operand_pair_at(e, 0));
    else if (output->block_size > 0)
        cast_to_blocks(e, output->block_size, output->scale_type, (char *)e->outputs[0] + scales_offset(output));
    else if (type_is_float(input_of(e, 0)->type))
        cast_floats(e, operand_at(e, 0));
    else
        cast_integers(e);
}
