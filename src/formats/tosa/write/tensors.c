/* Writes the declarations and the data of tensors and shapes. */
#include "base/numbers.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/write/writer.h"
#include "ir/graph.h"

enum { LARGE_DATA = 1024, TAIL_ALIGNMENT = 64 };

/* Data is within the FlatBuffer or after it. */
typedef struct stored_data {
    fb_field vector, offset, size;
} stored_data;

static stored_data append_to_tail(tosa_writer *writer, byte_span bytes) {
    static const uint8_t zeros[TAIL_ALIGNMENT];
    size_t padding = -writer->tail_end % TAIL_ALIGNMENT;
    PUSH(writer->memory, writer->tail, (byte_span){zeros, padding});
    PUSH(writer->memory, writer->tail, bytes);
    writer->tail_end += padding + bytes.size;
    return (stored_data){.offset = fb_scalar_field(writer->tail_end - bytes.size, 8),
                         .size = fb_scalar_field(bytes.size, 8)};
}

static stored_data add_data(tosa_writer *writer, tosart_type type, byte_span bytes) {
    if (writer->tail_end && bytes.size >= LARGE_DATA && type != TOSART_SHAPE)
        return append_to_tail(writer, bytes);
    return (stored_data){.vector = fb_ref_field(fb_add_vector(&writer->builder, bytes.data, bytes.size, 1))};
}

/* Tensors that share their data in memory share it in the file. */
static stored_data store(tosa_writer *writer, tosart_type type, const void *elements, int64_t count) {
    byte_span bytes = pack_elements(writer->memory, type, elements, count);
    if (bytes.data != elements || bytes.size < LARGE_DATA || type == TOSART_SHAPE)
        return add_data(writer, type, bytes);
    const char *key = arena_printf(writer->memory, "%p %zu", elements, bytes.size);
    stored_data *stored = names_find(&writer->stored, key);
    if (!stored) {
        stored = NEW(writer->memory, stored_data);
        *stored = add_data(writer, type, bytes);
        names_put(writer->memory, &writer->stored, key, stored);
    }
    return *stored;
}

static tosart_status check_type(tosa_writer *writer, tosart_type type) {
    if ((unsigned)type > LAST_TYPE_OF_1_1)
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "no file can hold its type, %s", tosart_type_name(type));
    return type > LAST_TYPE_OF_1_0 ? writer_need_1_1(writer, tosart_type_name(type)) : TOSART_OK;
}

static tosart_status check_shape(const tosa_writer *writer, const tosart_tensor_info *info) {
    if (info->rank < -1 || info->rank > TOSART_MAX_RANK || (info->rank > 0 && !info->dims))
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "needs a rank from -1 to %d, and that many dimensions",
                    TOSART_MAX_RANK);
    for (int axis = 0; axis < info->rank; axis++)
        if (info->dims[axis] < -1 || info->dims[axis] > INT32_MAX)
            return fail(writer->error, TOSART_INVALID_ARGUMENT, "dimension %d is %lld, and a file holds -1 to %d", axis,
                        (long long)info->dims[axis], INT32_MAX);
    if (info->block_size < 0 || !info->block_size != !info->scale_type)
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "has blocks of %d values and scales of type %s",
                    info->block_size, tosart_type_name(info->scale_type));
    return TOSART_OK;
}

static tosart_status check_data(const tosa_writer *writer, const ir_tensor *layout, size_t stated_bytes) {
    if (!ir_is_static(layout) || !layout->type || ir_bytes(layout) > PTRDIFF_MAX / 64)
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "has data, so it cannot be %s", ir_spell(layout).text);
    if (stated_bytes && stated_bytes != (size_t)ir_bytes(layout))
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "is %s, which takes %lld bytes, but its data has %zu",
                    ir_spell(layout).text, (long long)ir_bytes(layout), stated_bytes);
    return TOSART_OK;
}

static fb_ref add_dims(tosa_writer *writer, const ir_tensor *layout) {
    int32_t dims[TOSART_MAX_RANK];
    for (int axis = 0; axis < layout->rank; axis++)
        dims[axis] = (int32_t)layout->dims[axis];
    return fb_add_vector(&writer->builder, dims, (size_t)max64(layout->rank, 0), sizeof *dims);
}

static fb_field optional_field(uint64_t value, uint8_t bytes) {
    return fb_scalar_field(value, value ? bytes : 0);
}

static fb_ref add_tensor(tosa_writer *writer, const tosart_tensor *tensor, const ir_tensor *layout) {
    fb_builder *builder = &writer->builder;
    stored_data values = {0}, scales = {0};
    int64_t count = tensor->data ? ir_count(layout) : 0;
    if (tensor->data)
        values = store(writer, layout->type, tensor->data, count);
    if (tensor->data && layout->block_size)
        scales = store(writer, layout->scale_type,
                       (const char *)tensor->data + (size_t)count * tosart_type_size(layout->type),
                       ceil_div(count, layout->block_size));
    fb_field fields[TENSOR_SLOTS] = {[TENSOR_NAME] = fb_ref_field(fb_add_string(builder, tensor->info.name))};
    if (tosa_is_listed_shape(tensor)) {
        fields[SHAPE_RANK] = fb_scalar_field((uint64_t)layout->dims[0], 4);
        fields[SHAPE_DATA] = values.vector;
        return fb_add_table(builder, fields, SHAPE_SLOTS);
    }
    fields[TENSOR_SHAPE] = fb_ref_field(add_dims(writer, layout));
    fields[TENSOR_TYPE] = fb_scalar_field(layout->type, 4);
    fields[TENSOR_DATA] = values.vector;
    fields[TENSOR_VARIABLE] = optional_field(tensor->is_variable, 1);
    fields[TENSOR_UNRANKED] = optional_field(layout->rank < 0, 1);
    fields[TENSOR_VARIABLE_NAME] =
        fb_ref_field(fb_add_string(builder, tensor->is_variable ? tensor->variable_name : NULL));
    fields[TENSOR_OFFSET] = values.offset;
    fields[TENSOR_SIZE] = values.size;
    fields[TENSOR_SCALE_TYPE] = optional_field(layout->scale_type, 4);
    fields[TENSOR_SCALE_DATA] = scales.vector;
    fields[TENSOR_BLOCK_SHAPE] = optional_field((uint64_t)layout->block_size, 4);
    fields[TENSOR_SCALE_OFFSET] = scales.offset;
    fields[TENSOR_SCALE_SIZE] = scales.size;
    return fb_add_table(builder, fields, TENSOR_SLOTS);
}

bool tosa_is_listed_shape(const tosart_tensor *tensor) {
    const tosart_tensor_info *info = &tensor->info;
    return info->type == TOSART_SHAPE && info->rank == 1 && info->dims && info->dims[0] >= 0 && !info->block_size &&
           !tensor->is_variable;
}

tosart_status tosa_write_tensor(tosa_writer *writer, const tosart_tensor *tensor, fb_ref *table) {
    const tosart_tensor_info *info = &tensor->info;
    /* From 1.0 on, it is the operators that say whether bits are unsigned. */
    ir_tensor layout = {.type = info->type == TOSART_UINT8    ? TOSART_INT8
                                : info->type == TOSART_UINT16 ? TOSART_INT16
                                                              : info->type,
                        .rank = info->rank,
                        .dims = (int64_t *)info->dims,
                        .scale_type = info->scale_type,
                        .block_size = info->block_size};
    TRY(check_shape(writer, info));
    if (layout.block_size) {
        TRY(writer_need_1_1(writer, "block-scaled tensors"));
        writer->features |= FEATURE_BLOCK_SCALED;
    }
    TRY(check_type(writer, layout.type));
    TRY(check_type(writer, layout.scale_type));
    if (tensor->data)
        TRY(check_data(writer, &layout, info->bytes));
    *table = add_tensor(writer, tensor, &layout);
    return TOSART_OK;
}
