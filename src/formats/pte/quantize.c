/* quantize_per_tensor and dequantize_per_tensor, with the roundings of ExecuTorch's kernels. */
#include <math.h>

#include "formats/pte/method.h"

enum { SCALE = 1, ZERO_POINT, LEAST, MOST, FEWEST_ARGUMENTS = 7 };

typedef struct conversion {
    float scale;
    int64_t zero_point, least, most;
} conversion;

static tosart_status read_conversion(pte_method *method, pte_call call, conversion *c) {
    double scale = 0;
    TRY(pte_read_double(method, fb_int32_at(call.arguments, SCALE), &scale));
    TRY(pte_read_int(method, fb_int32_at(call.arguments, ZERO_POINT), &c->zero_point));
    TRY(pte_read_int(method, fb_int32_at(call.arguments, LEAST), &c->least));
    TRY(pte_read_int(method, fb_int32_at(call.arguments, MOST), &c->most));
    c->scale = (float)scale;
    if (!(c->scale > 0) || isinf(c->scale))
        return fail(method->error, TOSART_INVALID_FILE, "has a scale of %g", scale);
    return TOSART_OK;
}

static tosart_status check_types(pte_method *method, const conversion *c, const pte_declared *real,
                                 const pte_declared *quantized) {
    bool is_real = real->type == TOSART_FP32 || real->type == TOSART_FP16 || real->type == TOSART_BF16;
    bool is_narrow = quantized->type == TOSART_INT8 || quantized->type == TOSART_INT16;
    if (!is_real || (!is_narrow && quantized->type != TOSART_INT32))
        return fail(method->error, TOSART_UNSUPPORTED, "takes the real values as %s and the quantized ones as %s",
                    tosart_type_name(real->type), tosart_type_name(quantized->type));
    int64_t lowest = quantized->is_unsigned ? 0 : type_min(quantized->type);
    int64_t highest = lowest + type_max(quantized->type) - type_min(quantized->type);
    if (c->least < lowest || c->least > c->most || c->most > highest || c->zero_point != (int32_t)c->zero_point)
        return fail(method->error, TOSART_INVALID_FILE, "has the range %lld to %lld and the zero point %lld for %s",
                    (long long)c->least, (long long)c->most, (long long)c->zero_point,
                    tosart_type_name(quantized->type));
    return TOSART_OK;
}

/* Layout operators keep a scale true, so the partition's own tensor has it too. */
static void record_scale(pte_method *method, const conversion *c, ir_tensor *tensor, bool is_unsigned) {
    arena *memory = &method->graph->memory;
    tosart_quantization *quantization = NEW(memory, tosart_quantization);
    quantization->count = 1;
    quantization->scales = arena_copy(memory, &c->scale, sizeof c->scale);
    quantization->zero_points = arena_copy(memory, &c->zero_point, sizeof c->zero_point);
    while (tensor && !tensor->quantization) {
        tensor->quantization = quantization;
        tensor->is_unsigned = is_unsigned;
        const ir_node *node = tensor->producer;
        bool only_moves = node && (node->op == TOSART_OP_TRANSPOSE || node->op == TOSART_OP_RESHAPE);
        bool keeps_type = only_moves && node->inputs.count && node->inputs.at[0]->type == tensor->type;
        tensor = keeps_type ? node->inputs.at[0] : NULL;
    }
}

/* It multiplies by the reciprocal and rounds ties to even, where TensorFlow Lite divides and rounds them away. */
tosart_status pte_quantize(pte_method *method, pte_call call) {
    pte_operands operands = {0};
    conversion c = {0};
    TRY(pte_read_operands(method, call, FEWEST_ARGUMENTS, &operands));
    TRY(read_conversion(method, call, &c));
    TRY(check_types(method, &c, &operands.from, &operands.to));
    ir_tensor *steps =
        pte_with_number(method, TOSART_OP_MUL, pte_cast(method, operands.input, TOSART_FP32), 1.0f / c.scale);
    steps = pte_unary(method, TOSART_OP_CLAMP, steps, TOSART_FP32);
    steps->producer->attrs = (ir_attrs){
        .min.f = (float)(c.least - c.zero_point),
        .max.f = (float)(c.most - c.zero_point),
        .nan_mode = TOSART_NAN_PROPAGATE,
    };
    ir_tensor *levels = pte_cast(method, steps, TOSART_INT32);
    if (c.zero_point)
        levels = pte_with_number(method, TOSART_OP_ADD, levels, (double)c.zero_point);
    *operands.result = pte_cast(method, levels, operands.to.type);
    record_scale(method, &c, *operands.result, operands.to.is_unsigned);
    return TOSART_OK;
}

tosart_status pte_dequantize(pte_method *method, pte_call call) {
    pte_operands operands = {0};
    conversion c = {0};
    TRY(pte_read_operands(method, call, FEWEST_ARGUMENTS, &operands));
    TRY(read_conversion(method, call, &c));
    TRY(check_types(method, &c, &operands.to, &operands.from));
    record_scale(method, &c, operands.input, operands.from.is_unsigned);
    ir_tensor *steps = pte_cast(method, operands.input, TOSART_INT32);
    if (operands.from.is_unsigned)
        steps = pte_with_number(method, TOSART_OP_BITWISE_AND, steps, (1 << type_bits(operands.from.type)) - 1);
    if (c.zero_point)
        steps = pte_with_number(method, TOSART_OP_SUB, steps, (double)c.zero_point);
    ir_tensor *real = pte_with_number(method, TOSART_OP_MUL, pte_cast(method, steps, TOSART_FP32), c.scale);
    *operands.result = pte_cast(method, real, operands.to.type);
    return TOSART_OK;
}
