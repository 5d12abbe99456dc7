/* Runs one node of a graph in the reference interpreter's precise mode. */
#include "bounds/rules.h"
#include "reference/evaluation.h"

const void *pick_operand(const bounding *b, int input, double (*pick)(interval)) {
    const ir_tensor *tensor = b->node->inputs.at[input];
    tensor_bounds bounds = b->inputs[input];
    int64_t count = ir_count(tensor);
    if (type_is_float(tensor->type)) {
        double *values = NEW_ARRAY(b->scratch, double, count);
        if (bounds.exact)
            tosart_to_doubles(tensor->type, bounds.exact, (size_t)count, values);
        for (int64_t i = 0; bounds.exact && tensor->block_size && i < count; i++)
            values[i] *= load_float(tensor->scale_type, (const char *)bounds.exact + scales_offset(tensor),
                                    i / tensor->block_size);
        for (int64_t i = 0; i < count; i++)
            values[i] = pick(bounds.exact ? (interval){values[i], values[i]} : bounds.intervals[i]);
        return values;
    }
    if (bounds.exact)
        return bounds.exact;
    void *values = arena_alloc(b->scratch, 1, (size_t)ir_bytes(tensor));
    int64_t least = type_min(tensor->type), most = type_max(tensor->type);
    for (int64_t i = 0; i < count; i++) {
        double value = fmax(pick(bounds_at(tensor, bounds, i)), (double)least);
        store_int(tensor->type, values, i, value < (double)most ? (int64_t)value : most);
    }
    return values;
}

const void **pick_operands(const bounding *b, double (*pick)(interval)) {
    const void **operands = NEW_ARRAY(b->scratch, const void *, b->node->inputs.count);
    for (int i = 0; i < b->node->inputs.count; i++)
        operands[i] = pick_operand(b, i, pick);
    return operands;
}

static ir_tensors widened(arena *scratch, ir_tensors tensors) {
    ir_tensors wide = {NEW_ARRAY(scratch, ir_tensor *, tensors.count), tensors.count, tensors.count};
    for (int i = 0; i < tensors.count; i++) {
        ir_tensor *tensor = wide.at[i] = arena_copy(scratch, tensors.at[i], sizeof *tensor);
        /* pick_operand has applied any scales. */
        tensor->declared = tensor->block_size ? TOSART_FP32 : tensor->type;
        tensor->block_size = 0;
        if (type_is_float(tensor->type))
            tensor->type = TOSART_FP64;
    }
    return wide;
}

static const double *evaluate_wide(const bounding *b, const void *const *operands, tosart_precision precision) {
    ir_node node = *b->node;
    node.inputs = widened(b->scratch, node.inputs);
    node.outputs = widened(b->scratch, node.outputs);
    const ir_tensor *output = node.outputs.at[0];
    void *result = arena_alloc(b->scratch, 1, (size_t)ir_bytes(output));
    void *working = arena_alloc(b->scratch, 1, reference_scratch_bytes(&node));
    evaluate(&(evaluation){&node, operands, &result, working, .precision = precision});
    if (output->type == TOSART_FP64)
        return result;
    double *numbers = NEW_ARRAY(b->scratch, double, ir_count(output));
    tosart_to_doubles(output->type, result, (size_t)ir_count(output), numbers);
    return numbers;
}

const double *evaluate_in_fp64(const bounding *b, const void *const *operands) {
    return evaluate_wide(b, operands, TOSART_PRECISION_FP64);
}

const double *evaluate_error_terms(const bounding *b, const void *const *operands) {
    return evaluate_wide(b, operands, TOSART_PRECISION_FP64_BOUNDS);
}
