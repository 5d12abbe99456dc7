/* Reads the declarations and the data of tensors and shapes. */
#include "base/numbers.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/read/source.h"

static const tosart_type old_types[] = {
    TOSART_TYPE_UNKNOWN, TOSART_BOOL, TOSART_UINT8,  TOSART_INT4, TOSART_INT8, TOSART_INT16, TOSART_INT32,
    TOSART_INT48,        TOSART_FP32, TOSART_UINT16, TOSART_FP16, TOSART_BF16, TOSART_SHAPE,
};

tosart_type tosa_type(int release, uint32_t number) {
    if (release < TOSA_1_0)
        return number < (uint32_t)COUNT_OF(old_types) ? old_types[number] : TOSART_TYPE_UNKNOWN;
    return number <= LAST_TYPE_OF_1_1 ? (tosart_type)number : TOSART_TYPE_UNKNOWN;
}

static tosart_status read_type(const tosa_source *source, fb_table table, int slot, tosart_type *type) {
    uint32_t number = (uint32_t)fb_int32(table, slot, 0);
    *type = tosa_type(source->release, number);
    if (number && !*type)
        return fail(source->error, TOSART_UNSUPPORTED, "has type number %u, which is newer than TOSA %s as we know it",
                    number, source->graph->version);
    return TOSART_OK;
}

static tosart_status read_dims(const tosa_source *source, fb_table table, int *rank, int64_t *dims) {
    fb_vector shape = fb_vector_of(table, TENSOR_SHAPE, 4);
    if (shape.count > source->graph->limits.max_rank)
        return fail(source->error, TOSART_LIMIT, "has rank %d, past the limit of %d (max_rank)", shape.count,
                    source->graph->limits.max_rank);
    for (int axis = 0; axis < shape.count; axis++) {
        dims[axis] = fb_int32_at(shape, axis);
        if (dims[axis] < -1)
            return fail(source->error, TOSART_INVALID_GRAPH, "dimension %d is %lld", axis, (long long)dims[axis]);
    }
    *rank = fb_bool(table, TENSOR_UNRANKED, false) ? -1 : shape.count;
    return TOSART_OK;
}

/* Before 1.0 a shape was a tensor of any rank. A scalar is one number, such as DIM's result. */
static void flatten_shape(ir_graph *graph, ir_tensor *shape) {
    int64_t length = ir_is_static(shape) ? ir_count(shape) : -1;
    shape->rank = 1;
    shape->dims = arena_copy(&graph->memory, &length, sizeof length);
}

static tosart_status declare(tosa_source *source, fb_table table, const char *name, ir_tensor **declared) {
    tosart_type type;
    int rank = 0;
    int64_t dims[TOSART_MAX_RANK];
    TRY(read_type(source, table, TENSOR_TYPE, &type));
    TRY(read_dims(source, table, &rank, dims));
    ir_tensor *tensor = *declared = ir_add_tensor(source->graph, NULL, name, type, rank, dims);
    tensor->is_unsigned = type == TOSART_UINT8 || type == TOSART_UINT16;
    if (tensor->is_unsigned)
        tensor->type = type == TOSART_UINT8 ? TOSART_INT8 : TOSART_INT16;
    if (type == TOSART_SHAPE)
        flatten_shape(source->graph, tensor);
    tensor->is_variable = fb_bool(table, TENSOR_VARIABLE, false);
    tensor->variable_name = tensor->is_variable ? tosa_text(table, TENSOR_VARIABLE_NAME) : NULL;
    tensor->block_size = fb_int32(table, TENSOR_BLOCK_SHAPE, 0);
    TRY(read_type(source, table, TENSOR_SCALE_TYPE, &tensor->scale_type));
    if (tensor->block_size < 0 || !tensor->block_size != !tensor->scale_type)
        return fail(source->error, TOSART_INVALID_GRAPH, "has blocks of %d values and scales of type %s",
                    tensor->block_size, tosart_type_name(tensor->scale_type));
    return TOSART_OK;
}

tosart_status tosa_declare_tensor(tosa_source *source, fb_table table, bool is_shape, ir_tensor **tensor) {
    const char *name = tosa_text(table, TENSOR_NAME);
    if (source->release < TOSA_1_0)
        names_put(&source->scratch, &source->tensor_names, name, source);
    if (!is_shape)
        return within(source->error, declare(source, table, name, tensor), "tensor '%s'", name);
    int64_t length = (int64_t)fb_scalar(table, SHAPE_RANK, 4, 0);
    *tensor = ir_add_tensor(source->graph, NULL, name, TOSART_SHAPE, 1, &length);
    return TOSART_OK;
}

bool tosa_has_data(fb_table table, bool is_shape) {
    return fb_vector_of(table, is_shape ? SHAPE_DATA : TENSOR_DATA, 1).count ||
           (!is_shape && fb_scalar(table, TENSOR_OFFSET, 8, 0) > 1);
}

/* Data lies in the FlatBuffer, or after it at the offset in `offset_slot`, whose size is in the next slot. */
static tosart_status locate(const tosa_source *source, fb_table table, int data_slot, int offset_slot,
                            byte_span *stored) {
    uint64_t offset = fb_scalar(table, offset_slot, 8, 0);
    if (offset <= 1) {
        fb_vector data = fb_vector_of(table, data_slot, 1);
        *stored = (byte_span){data.data ? data.data : source->file.data, (size_t)data.count};
        return TOSART_OK;
    }
    uint64_t size = fb_scalar(table, offset_slot + 1, 8, 0);
    if (offset > source->file.size || size > source->file.size - offset)
        return fail(source->error, TOSART_INVALID_FILE,
                    "has %llu bytes of data at byte %llu, but the file is cut short at %zu bytes",
                    (unsigned long long)size, (unsigned long long)offset, source->file.size);
    *stored = (byte_span){source->file.data + offset, size};
    return TOSART_OK;
}

static int stored_bits(const tosa_source *source, const ir_tensor *tensor, byte_span stored) {
    if (source->release < TOSA_1_0 && tensor->type == TOSART_BF16)
        return 32;
    /* Shapes grew to 8 bytes during the drafts of 0.90. */
    bool short_draft = source->release == TOSA_0_90 && source->is_draft && (int64_t)stored.size < ir_bytes(tensor);
    if (tensor->type == TOSART_SHAPE && (source->release < TOSA_0_90 || short_draft))
        return 48;
    return packed_bits(tensor->type);
}

/* More data than the shape needs is common: writers pad it, and some keep a value for each channel. */
static tosart_status check_size(const tosa_source *source, const ir_tensor *tensor, const char *what, byte_span stored,
                                int64_t needed) {
    if ((uint64_t)needed <= stored.size)
        return TOSART_OK;
    return fail(source->error, TOSART_INVALID_GRAPH, "is a constant %s, which takes %lld bytes of %s, but has %zu",
                ir_spell(tensor).text, (long long)needed, what, stored.size);
}

static bool is_usable_in_place(tosa_source *source, const ir_tensor *tensor, int bits, const uint8_t *stored) {
    if (tensor->block_size || (size_t)bits != 8 * tosart_type_size(tensor->type))
        return false;
    int64_t bools = tensor->type == TOSART_BOOL ? ir_count(tensor) : 0;
    if (!fb_spend(&source->reader, (uint64_t)bools))
        return false;
    for (int64_t i = 0; i < bools; i++)
        if (stored[i] > 1)
            return false;
    return true;
}

static tosart_status decode(tosa_source *source, fb_table table, bool is_shape, ir_tensor *tensor) {
    if (!ir_is_static(tensor) || !tensor->type)
        return fail(source->error, TOSART_INVALID_GRAPH, "is a constant, so it cannot be %s", ir_spell(tensor).text);
    byte_span values, scales;
    TRY(locate(source, table, is_shape ? SHAPE_DATA : TENSOR_DATA, is_shape ? -1 : TENSOR_OFFSET, &values));
    TRY(locate(source, table, TENSOR_SCALE_DATA, TENSOR_SCALE_OFFSET, &scales));
    if (tensor->type == TOSART_SHAPE && !is_shape && !values.size && !fb_vector_of(table, TENSOR_SHAPE, 4).count)
        tensor->dims[0] = 0; /* how 0.90 wrote the shape of a scalar */
    int bits = stored_bits(source, tensor, values), scale_bits = packed_bits(tensor->scale_type);
    int64_t count = ir_count(tensor), scale_count = tensor->block_size ? ceil_div(count, tensor->block_size) : 0;
    TRY(check_size(source, tensor, "data", values, packed_bytes(count, bits)));
    TRY(check_size(source, tensor, "scales", scales, packed_bytes(scale_count, scale_bits)));
    tensor->data = values.data;
    if (is_usable_in_place(source, tensor, bits, values.data))
        return TOSART_OK;
    if (!fb_spend(&source->reader, (uint64_t)ir_bytes(tensor)))
        return TOSART_LIMIT;
    uint8_t *elements = arena_alloc(&source->graph->memory, 1, (size_t)ir_bytes(tensor));
    unpack_elements(tensor->type, bits, values.data, count, elements);
    if (scale_count)
        unpack_elements(tensor->scale_type, scale_bits, scales.data, scale_count,
                        elements + (size_t)count * tosart_type_size(tensor->type));
    tensor->data = elements;
    return TOSART_OK;
}

tosart_status tosa_read_data(tosa_source *source, fb_table table, bool is_shape, ir_tensor *tensor) {
    return within(source->error, decode(source, table, is_shape, tensor), "tensor '%s'", tensor->name);
}
