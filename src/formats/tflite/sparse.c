/* Expands a sparse constant. The file stores it as a tree with one level for each axis, and one more for each axis
 * that is cut into blocks. A level is dense, or lists each parent's children as compressed sparse rows do. */
#include <string.h>

#include "base/numbers.h"
#include "formats/tflite/file.h"
#include "formats/tflite/schema.h"

typedef struct index_list {
    fb_vector values;
    size_t element_bytes;
} index_list;

typedef struct level {
    bool is_dense;
    int64_t size, stride; /* the stride is in the dense tensor's elements */
    index_list segments, indices;
} level;

typedef struct expansion {
    level levels[2 * TOSART_MAX_RANK];
    int level_count;
    fb_reader *reader;
    byte_span values; /* those not yet placed */
    size_t element_bytes;
    char *dense;
} expansion;

static index_list read_list(fb_table table, int kind_slot, int slot) {
    enum { INT32_LIST = 1, UINT16_LIST };
    uint64_t kind = fb_scalar(table, kind_slot, 1, 0);
    size_t bytes = kind == INT32_LIST ? 4 : kind == UINT16_LIST ? 2 : 1;
    return (index_list){fb_vector_of(fb_child(table, slot), 0, bytes), bytes};
}

/* -1 past the end. */
static inline int64_t list_at(const index_list *list, int64_t index) {
    if (index < 0 || index >= list->values.count)
        return -1;
    if (list->element_bytes == 1)
        return list->values.data[index];
    if (list->element_bytes == 2)
        return list->values.data[2 * index] | list->values.data[2 * index + 1] << 8;
    return fb_int32_at(list->values, (int)index);
}

static bool read_levels(expansion *e, fb_table sparsity, const tfl_tensor *tensor) {
    fb_vector order = fb_vector_of(sparsity, SPARSITY_ORDER, 4),
              blocked = fb_vector_of(sparsity, SPARSITY_BLOCK_MAP, 4);
    fb_vector tables = fb_vector_of(sparsity, SPARSITY_LEVELS, 4);
    int rank = tensor->declared_rank;
    if (!rank || blocked.count > rank || order.count != rank + blocked.count || tables.count != order.count)
        return false;
    /* By axis, those within blocks last. */
    level *of_axis[COUNT_OF(e->levels)] = {0};
    e->level_count = order.count;
    for (int i = 0; i < order.count; i++) {
        int32_t axis = fb_int32_at(order, i);
        if (axis < 0 || axis >= order.count || of_axis[axis])
            return false;
        fb_table table = fb_table_at(tables, i);
        of_axis[axis] = &e->levels[i];
        e->levels[i] = (level){.is_dense = !fb_scalar(table, LEVEL_FORMAT, 1, 0),
                               .size = fb_int32(table, LEVEL_SIZE, 0),
                               .segments = read_list(table, LEVEL_SEGMENTS_KIND, LEVEL_SEGMENTS),
                               .indices = read_list(table, LEVEL_INDICES_KIND, LEVEL_INDICES)};
    }
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        of_axis[axis]->size = tensor->declared_dims[axis];
        of_axis[axis]->stride = stride;
        stride = saturating_mul(stride, tensor->declared_dims[axis]);
    }
    for (int i = 0; i < blocked.count; i++) {
        int32_t axis = fb_int32_at(blocked, i);
        level *within_block = of_axis[rank + i];
        if (axis < 0 || axis >= rank || within_block->size < 1 || of_axis[axis]->size % within_block->size)
            return false;
        within_block->stride = of_axis[axis]->stride;
        of_axis[axis]->size /= within_block->size;
        of_axis[axis]->stride = saturating_mul(within_block->stride, within_block->size);
    }
    return stride > 0;
}

static inline bool place_value(expansion *e, int64_t offset) {
    if (e->values.size < e->element_bytes)
        return false;
    char *place = e->dense + (size_t)offset * e->element_bytes;
    for (size_t i = 0; i < e->element_bytes; i++)
        place[i] = (char)e->values.data[i];
    e->values.data += e->element_bytes;
    e->values.size -= e->element_bytes;
    return true;
}

/* `parent` counts the nodes of the level above. */
static bool expand(expansion *e, int depth, int64_t parent, int64_t offset) {
    const level *at = &e->levels[depth];
    int64_t first = at->is_dense ? saturating_mul(parent, at->size) : list_at(&at->segments, parent);
    if (first < 0 || first > INT32_MAX)
        return false;
    int64_t end = at->is_dense ? first + at->size : list_at(&at->segments, parent + 1);
    if (end < first || !fb_spend(e->reader, (uint64_t)(end - first)))
        return false;
    for (int64_t child = first; child < end; child++) {
        int64_t position = at->is_dense ? child - first : list_at(&at->indices, child);
        if (position < 0 || position >= at->size)
            return false;
        int64_t inner = offset + position * at->stride;
        if (!(depth + 1 == e->level_count ? place_value(e, inner) : expand(e, depth + 1, child, inner)))
            return false;
    }
    return true;
}

tosart_status tfl_densify(const tfl_source *source, fb_table sparsity, const tfl_tensor *tensor, byte_span values,
                          void *dense) {
    expansion e = {
        .reader = sparsity.reader, .values = values, .element_bytes = tosart_type_size(tensor->type), .dense = dense};
    if (!read_levels(&e, sparsity, tensor) || !expand(&e, 0, 0, 0))
        return fail(source->error, TOSART_INVALID_FILE,
                    "is damaged: its sparse layout does not suit its shape and values");
    return TOSART_OK;
}
