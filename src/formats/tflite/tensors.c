/* Reads a tensor's declaration, and brings a constant's elements into the form in which the graph holds them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/tflite/file.h"
#include "formats/tflite/schema.h"

static tosart_status read_shape(const tfl_source *source, fb_table table, tfl_declared *tensor) {
    fb_vector shape = fb_vector_of(table, TENSOR_SHAPE, 4), signature = fb_vector_of(table, TENSOR_SHAPE_SIGNATURE, 4);
    bool is_complex = tensor->held.file_type == TFL_COMPLEX64;
    int rank = is_complex ? shape.count + 1 : shape.count;
    if (rank > source->limits->max_rank)
        return fail(source->error, TOSART_LIMIT, "has rank %d, past the limit of %d (max_rank)", rank,
                    source->limits->max_rank);
    int64_t *dims = NEW_ARRAY(source->memory, int64_t, 2 * rank), *signature_dims = dims + rank;
    for (int axis = 0; axis < shape.count; axis++) {
        int32_t size = fb_int32_at(shape, axis);
        bool is_dynamic = size < 0 || (signature.count == shape.count && fb_int32_at(signature, axis) < 0);
        dims[axis] = size < 0 ? 1 : size;
        signature_dims[axis] = is_dynamic ? -1 : size;
    }
    if (is_complex)
        dims[rank - 1] = signature_dims[rank - 1] = 2;
    tensor->held.declared_rank = rank;
    tensor->held.declared_dims = dims;
    tensor->shown.signature_dims = signature_dims;
    return TOSART_OK;
}

static const char *check_quantization(const tfl_tensor *tensor) {
    const tosart_quantization *quantization = &tensor->quantization;
    int axis = quantization->axis;
    if (quantization->count > 1 &&
        (axis < 0 || axis >= tensor->declared_rank || tensor->declared_dims[axis] != (int64_t)quantization->count))
        return "its scales are neither one nor one for each channel";
    int64_t most = tensor->type == TOSART_INT8 ? INT8_MAX : INT32_MAX;
    for (size_t i = 0; i < quantization->count; i++) {
        if (!isfinite(quantization->scales[i]) || quantization->scales[i] < 0)
            return "it has a scale that is negative or not finite";
        if (quantization->zero_points[i] < -most - 1 || quantization->zero_points[i] > most)
            return "it has a zero point outside its type's range";
    }
    return NULL;
}

static void read_quantization(const tfl_source *source, fb_table table, tfl_declared *tensor) {
    tfl_tensor *held = &tensor->held;
    fb_vector scales = fb_vector_of(table, QUANTIZATION_SCALES, 4);
    fb_vector stored = fb_vector_of(table, QUANTIZATION_ZERO_POINTS, 8);
    int32_t offset = held->file_type == TFL_UINT8 ? UINT8_OFFSET : 0;
    held->zero_point = -offset;
    if (fb_scalar(table, QUANTIZATION_DETAILS_KIND, 1, 0))
        tensor->refusal = "it is quantized by blocks or in a custom way";
    if (!scales.count || type_is_float(held->type))
        return;
    /* Some converters write one zero point for all channels, or none. */
    int64_t *zero_points = NEW_ARRAY(source->memory, int64_t, scales.count);
    if (stored.count)
        memcpy(zero_points, stored.data, (size_t)min64(stored.count, scales.count) * sizeof *zero_points);
    for (int i = stored.count; i < scales.count; i++)
        zero_points[i] = zero_points[0];
    tensor->shown.quantization = (tosart_quantization){
        .count = (size_t)scales.count,
        /* Some converters gave a bias the axis of its weights. */
        .axis = held->declared_rank == 1 ? 0 : fb_int32(table, QUANTIZATION_AXIS, 0),
        .scales = arena_copy(source->memory, scales.data, 4 * (size_t)scales.count),
        .zero_points = zero_points,
    };
    held->quantization = tensor->shown.quantization;
    if (offset) {
        int64_t *shifted = NEW_ARRAY(source->memory, int64_t, scales.count);
        for (int i = 0; i < scales.count; i++)
            shifted[i] = max64(zero_points[i], INT32_MIN) - offset;
        held->quantization.zero_points = shifted;
    }
    held->scale = held->quantization.scales[0];
    held->zero_point = (int32_t)held->quantization.zero_points[0];
    if (!tensor->refusal)
        tensor->refusal = check_quantization(held);
}

static tosart_status read_buffer(const tfl_source *source, uint32_t index, byte_span *bytes) {
    *bytes = (byte_span){0};
    if (!index && !source->buffers.count)
        return TOSART_OK;
    if (index >= (uint32_t)source->buffers.count)
        return fail(source->error, TOSART_INVALID_FILE, "is damaged: it names buffer %u of %d", index,
                    source->buffers.count);
    fb_table buffer = fb_table_at(source->buffers, (int)index);
    fb_vector data = fb_vector_of(buffer, BUFFER_DATA, 1);
    *bytes = (byte_span){data.data, (size_t)data.count};
    return tfl_read_appended(source, buffer, BUFFER_OFFSET, BUFFER_SIZE, bytes);
}

/* The first element of a byte is in its low bits. */
static byte_span unpack(const tfl_source *source, byte_span packed, int bits) {
    size_t per_byte = (size_t)(8 / bits);
    int8_t *values = arena_alloc(source->memory, packed.size, per_byte);
    for (size_t i = 0; i < packed.size; i++)
        for (size_t j = 0; j < per_byte; j++)
            values[i * per_byte + j] = (int8_t)((int8_t)(packed.data[i] << (8 - bits - (int)j * bits)) >> (8 - bits));
    return (byte_span){(uint8_t *)values, packed.size * per_byte};
}

static const void *as_signed(const tfl_source *source, const uint8_t *values, size_t count) {
    typedef uint8_t block __attribute__((vector_size(16), aligned(1), may_alias));
    uint8_t *result = arena_alloc(source->memory, 1, count);
    size_t i = 0;
    for (; i + sizeof(block) <= count; i += sizeof(block))
        *(block *)(result + i) = *(const block *)(values + i) ^ UINT8_OFFSET;
    for (; i < count; i++)
        result[i] = values[i] ^ UINT8_OFFSET;
    return result;
}

static const void *as_zeros_and_ones(const tfl_source *source, const uint8_t *values, size_t count) {
    uint8_t *result = arena_alloc(source->memory, 1, count);
    for (size_t i = 0; i < count; i++)
        result[i] = values[i] != 0;
    return result;
}

static tosart_status read_constant(const tfl_source *source, fb_table table, byte_span stored, tfl_declared *tensor) {
    tfl_type type = tensor->held.file_type;
    size_t bytes = tensor->shown.info.bytes;
    int bits = tfl_facts_of(type).bits;
    bool is_sparse = fb_has(table, TENSOR_SPARSITY);
    if (bytes > source->limits->max_tensor_bytes)
        return fail(source->error, TOSART_LIMIT, "takes %zu bytes, past the limit of %" PRIu64 " (max_tensor_bytes)",
                    bytes, source->limits->max_tensor_bytes);
    bool is_copied = is_sparse || bits < 8 || type == TFL_UINT8 || type == TFL_BOOL;
    if (is_copied && !fb_spend(table.reader, stored.size))
        return TOSART_LIMIT;
    byte_span values = bits < 8 ? unpack(source, stored, bits) : stored;
    if (is_sparse) {
        uint8_t *dense = arena_alloc(source->memory, 1, bytes);
        TRY(tfl_densify(source, fb_child(table, TENSOR_SPARSITY), &tensor->held, values, dense));
        values = (byte_span){dense, bytes};
    }
    if (values.size < bytes)
        return fail(source->error, TOSART_INVALID_FILE,
                    "is damaged: its buffer of %zu bytes is too short for its shape", stored.size);
    /* The file may change under a mapping, and a shape that has been checked must not. */
    if (bytes <= TOSART_MAX_RANK * sizeof(int64_t))
        values.data = arena_copy(source->memory, values.data, bytes);
    tensor->shown.data = type == TFL_BOOL ? as_zeros_and_ones(source, values.data, bytes) : values.data;
    tensor->data = type == TFL_UINT8 ? as_signed(source, values.data, bytes) : tensor->shown.data;
    tensor->shown.is_constant = !tensor->shown.is_variable;
    return TOSART_OK;
}

static tosart_status read_declaration(const tfl_source *source, fb_table table, tfl_declared *tensor) {
    tfl_tensor *held = &tensor->held;
    int type = (int)fb_scalar(table, TENSOR_TYPE, 1, 0);
    tfl_type_facts facts = tfl_facts_of(type);
    held->file_type = (tfl_type)min64(type, TFL_TYPE_COUNT);
    held->type = facts.held_as;
    TRY(read_shape(source, table, tensor));
    tensor->shown.file_type = facts.name;
    tensor->shown.is_variable = fb_bool(table, TENSOR_IS_VARIABLE, false);
    tensor->shown.info = ir_describe(&(ir_tensor){.type = held->type,
                                                  .is_unsigned = type == TFL_UINT8 || type == TFL_UINT16,
                                                  .rank = held->declared_rank,
                                                  .dims = (int64_t *)held->declared_dims});
    if (!facts.held_as) {
        if (type != TFL_RESOURCE)
            tensor->refusal = arena_printf(source->memory, "its type, %s, is not supported", facts.name);
        return TOSART_OK;
    }
    read_quantization(source, fb_child(table, TENSOR_QUANTIZATION), tensor);
    if (fb_int32(table, TENSOR_EXTERNAL_BUFFER, 0))
        tensor->refusal = "its values are kept in another file";
    byte_span stored;
    TRY(read_buffer(source, (uint32_t)fb_int32(table, TENSOR_BUFFER, 0), &stored));
    bool is_constant = stored.size || fb_has(table, TENSOR_SPARSITY);
    return is_constant && !tensor->refusal ? read_constant(source, table, stored, tensor) : TOSART_OK;
}

tosart_status tfl_read_tensor(const tfl_source *source, fb_table table, tfl_declared *tensor) {
    tensor->held.name = tensor->shown.file_name = tfl_read_text(source, table, TENSOR_NAME);
    return within(source->error, read_declaration(source, table, tensor), "tensor '%s'", tensor->held.name);
}
