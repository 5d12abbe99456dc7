/* Reads an operator's attribute table into ir_attrs. */
#include <string.h>

#include "formats/tosa/fields.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/read/source.h"

static tosart_status read_bound(const tosa_source *source, const tosa_field *field, fb_vector stored,
                                const ir_node *node, ir_scalar *bound) {
    tosart_type type = node->outputs.count ? node->outputs.at[0]->type : TOSART_TYPE_UNKNOWN;
    if (!type)
        return TOSART_OK; /* verification reports the operand */
    if (stored.count < packed_bytes(1, packed_bits(type)))
        return ir_fail(source->error, TOSART_INVALID_GRAPH, node, "%s has %d bytes, too few for %s", field->name,
                       stored.count, tosart_type_name(type));
    int64_t element;
    unpack_elements(type, packed_bits(type), stored.data, 1, &element);
    if (type_is_float(type))
        bound->f = load_float(type, &element, 0);
    else
        bound->i = load_int(type, &element, 0);
    return TOSART_OK;
}

tosart_status tosa_read_field(tosa_source *source, const tosa_field *field, fb_table table, int slot, ir_node *node) {
    void *member = (char *)&node->attrs + field->offset;
    fb_vector stored;
    switch (field->kind) {
    case FIELD_INT:
    case FIELD_ENUM:
        memcpy(member, &(int32_t){fb_int32(table, slot, 0)}, sizeof(int32_t));
        break;
    case FIELD_BOOL:
        *(bool *)member = fb_bool(table, slot, false);
        break;
    case FIELD_TYPE:
        *(tosart_type *)member = tosa_type(source->release, (uint32_t)fb_int32(table, slot, 0));
        break;
    case FIELD_BOUND:
        return read_bound(source, field, fb_vector_of(table, slot, 1), node, member);
    case FIELD_INTS:
        stored = fb_vector_of(table, slot, 4);
        *(ir_ints *)member =
            (ir_ints){arena_copy(&source->graph->memory, stored.data, 4 * (size_t)stored.count), stored.count};
        break;
    case FIELD_TEXT:
        *(const char **)member = tosa_text(table, slot);
        break;
    case FIELD_BYTES:
        stored = fb_vector_of(table, slot, 1);
        node->attrs.implementation_attrs = stored.data;
        node->attrs.implementation_bytes = (size_t)stored.count;
        break;
    case FIELD_BLOCK:
        break;
    }
    return TOSART_OK;
}

tosart_status tosa_read_attributes(tosa_source *source, fb_table op, ir_node *node) {
    tosa_fields fields = tosa_fields_of(node->op);
    tosart_op tag = (tosart_op)fb_scalar(op, OPERATOR_TAG, 1, 0);
    /* Exporters give any tag to an operator that has no fields, which CAST was until 1.1. */
    if (!fields.count || (node->op == TOSART_OP_CAST && tag != node->op))
        return TOSART_OK;
    if (tag && tag != node->op)
        return ir_fail(source->error, TOSART_INVALID_GRAPH, node, "has the attributes of %s%s", tosart_op_name(tag),
                       source->is_draft && source->release == TOSA_1_0
                           ? "; early drafts of TOSA 1.0 numbered operators differently, and cannot be read"
                           : "");
    fb_table table = fb_child(op, tag ? OPERATOR_ATTRIBUTE : -1);
    for (int slot = 0; slot < fields.count; slot++)
        TRY(tosa_read_field(source, fields.at[slot], table, slot, node));
    return TOSART_OK;
}
