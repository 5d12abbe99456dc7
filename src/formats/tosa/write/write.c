/* Writes a file's operators, blocks, regions and root. */
#include "formats/tosa/write/write.h"

#include "formats/tosa/version.h"
#include "formats/tosa/write/writer.h"

typedef LIST(fb_ref) fb_refs;

typedef struct declared_tensor {
    const tosart_tensor *tensor;
    bool has_value;
} declared_tensor;

static fb_field refs_field(tosa_writer *writer, fb_refs refs) {
    return fb_ref_field(fb_add_refs(&writer->builder, refs.at, refs.count));
}

static tosart_status refuse_list(const tosa_writer *writer, size_t count, const char *what) {
    return fail(writer->error, TOSART_INVALID_ARGUMENT, "has no list of %zu %s", count, what);
}

/* If `declared` is not NULL, these names give its tensors their values. */
static tosart_status write_names(tosa_writer *writer, const char *const *names, size_t count, const char *what,
                                 const name_map *declared, fb_field *field) {
    if (!is_list(names, count))
        return refuse_list(writer, count, what);
    fb_refs refs = {NEW_ARRAY(writer->memory, fb_ref, count), (int)count, (int)count};
    for (size_t i = 0; i < count; i++) {
        if (!names[i])
            return fail(writer->error, TOSART_INVALID_ARGUMENT, "has NULL among its %s", what);
        refs.at[i] = fb_add_string(&writer->builder, names[i]);
        declared_tensor *entry = declared ? names_find(declared, names[i]) : NULL;
        if (entry)
            entry->has_value = true;
    }
    *field = refs_field(writer, refs);
    return TOSART_OK;
}

static tosart_status write_operands(tosa_writer *writer, const tosart_operator *op, const name_map *declared,
                                    fb_field *fields) {
    if (op->op <= TOSART_OP_UNKNOWN || op->op >= TOSART_OP_COUNT)
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "%d is no operator's number", (int)op->op);
    if (op->op > LAST_OP_OF_1_0)
        TRY(writer_need_1_1(writer, "such operator"));
    TRY(write_names(writer, op->inputs, op->input_count, "inputs", NULL, &fields[OPERATOR_INPUTS]));
    TRY(write_names(writer, op->outputs, op->output_count, "outputs", declared, &fields[OPERATOR_OUTPUTS]));
    const declared_tensor *output = op->output_count ? names_find(declared, op->outputs[0]) : NULL;
    fb_ref attributes;
    TRY(tosa_write_attributes(writer, op, output ? output->tensor->info.type : TOSART_TYPE_UNKNOWN, &attributes));
    fields[OPERATOR_ATTRIBUTE] = fb_ref_field(attributes);
    return TOSART_OK;
}

static tosart_status write_operator(tosa_writer *writer, const tosart_operator *op, const name_map *declared,
                                    fb_refs *operators) {
    fb_builder *builder = &writer->builder;
    fb_field fields[OPERATOR_SLOTS] = {
        [OPERATOR_OP] = fb_scalar_field(op->op, 4), [OPERATOR_TAG] = fb_scalar_field(op->op, 1)};
    tosart_status status = write_operands(writer, op, declared, fields);
    if (status != TOSART_OK && op->output_count && op->outputs && op->outputs[0])
        return within(writer->error, status, "%s '%s'", tosart_op_name(op->op), op->outputs[0]);
    TRY(within(writer->error, status, "%s", tosart_op_name(op->op)));
    if (op->location) {
        fb_field text = fb_ref_field(fb_add_string(builder, op->location));
        fields[OPERATOR_LOCATION] = fb_ref_field(fb_add_table(builder, &text, LOCATION_SLOTS));
    }
    PUSH(writer->memory, *operators, fb_add_table(builder, fields, OPERATOR_SLOTS));
    return TOSART_OK;
}

static tosart_status write_tensors(tosa_writer *writer, const tosart_block *block, bool shapes, name_map *declared,
                                   fb_field *field) {
    if (!is_list(block->tensors, block->tensor_count))
        return refuse_list(writer, block->tensor_count, "tensors");
    fb_refs tables = {0};
    for (size_t i = 0; i < block->tensor_count; i++) {
        const tosart_tensor *tensor = &block->tensors[i];
        if (!tensor->info.name)
            return fail(writer->error, TOSART_INVALID_ARGUMENT, "tensor %zu has no name", i);
        if (tosa_is_listed_shape(tensor) != shapes)
            continue;
        fb_ref table = 0;
        TRY(within(writer->error, tosa_write_tensor(writer, tensor, &table), "tensor '%s'", tensor->info.name));
        PUSH(writer->memory, tables, table);
        declared_tensor entry = {.tensor = tensor};
        names_put(writer->memory, declared, tensor->info.name, arena_copy(writer->memory, &entry, sizeof entry));
    }
    *field = refs_field(writer, tables);
    return TOSART_OK;
}

static tosart_status write_operators(tosa_writer *writer, const tosart_block *block, const name_map *declared,
                                     fb_field *field) {
    if (!is_list(block->operators, block->operator_count))
        return refuse_list(writer, block->operator_count, "operators");
    fb_refs given = {0}, all = {0};
    for (size_t i = 0; i < block->operator_count; i++)
        TRY(write_operator(writer, &block->operators[i], declared, &given));
    for (size_t i = 0; i < block->tensor_count; i++) {
        const tosart_tensor *tensor = &block->tensors[i];
        if (!tensor->data || tensor->is_variable ||
            ((declared_tensor *)names_find(declared, tensor->info.name))->has_value)
            continue;
        tosart_operator constant = {tosa_constant_op(tensor->info.type), .outputs = &tensor->info.name,
                                    .output_count = 1};
        TRY(write_operator(writer, &constant, declared, &all));
    }
    for (int i = 0; i < given.count; i++)
        PUSH(writer->memory, all, given.at[i]);
    *field = refs_field(writer, all);
    return TOSART_OK;
}

static tosart_status write_block(tosa_writer *writer, const tosart_block *block, fb_refs *blocks) {
    fb_field fields[BLOCK_SLOTS] = {[BLOCK_NAME] = fb_ref_field(fb_add_string(&writer->builder, block->name))};
    name_map declared = {0};
    TRY(write_tensors(writer, block, false, &declared, &fields[BLOCK_TENSORS]));
    TRY(write_tensors(writer, block, true, &declared, &fields[BLOCK_SHAPES]));
    TRY(write_names(writer, block->inputs, block->input_count, "inputs", &declared, &fields[BLOCK_INPUTS]));
    TRY(write_names(writer, block->outputs, block->output_count, "outputs", NULL, &fields[BLOCK_OUTPUTS]));
    TRY(write_operators(writer, block, &declared, &fields[BLOCK_OPERATORS]));
    PUSH(writer->memory, *blocks, fb_add_table(&writer->builder, fields, BLOCK_SLOTS));
    return TOSART_OK;
}

static tosart_status write_region(tosa_writer *writer, const tosart_region *region, fb_refs *regions) {
    if (!region->name || !is_list(region->blocks, region->block_count))
        return fail(writer->error, TOSART_INVALID_ARGUMENT, "region %d needs a name and its blocks", regions->count);
    fb_refs blocks = {0};
    for (size_t i = 0; i < region->block_count; i++) {
        const tosart_block *block = &region->blocks[i];
        if (!block->name)
            return fail(writer->error, TOSART_INVALID_ARGUMENT, "block %zu of region '%s' has no name", i,
                        region->name);
        tosart_status status = write_block(writer, block, &blocks);
        TRY(regions->count || i ? within(writer->error, status, "block '%s'", block->name) : status);
    }
    fb_field fields[REGION_SLOTS] = {[REGION_NAME] = fb_ref_field(fb_add_string(&writer->builder, region->name))};
    fields[REGION_BLOCKS] = refs_field(writer, blocks);
    PUSH(writer->memory, *regions, fb_add_table(&writer->builder, fields, REGION_SLOTS));
    return TOSART_OK;
}

static fb_ref add_version(tosa_writer *writer, tosa_version version) {
    if (version.release < TOSA_1_0)
        version = tosa_parse_version(writer->needs_1_1 ? "1.1" : "1.0");
    const fb_field fields[VERSION_SLOTS] = {
        [VERSION_MAJOR] = fb_scalar_field(1, 4),
        [VERSION_MINOR] = fb_scalar_field(version.release == TOSA_1_1, 4),
        [VERSION_PATCH] = fb_scalar_field((uint32_t)version.patch, 4),
        [VERSION_DRAFT] = fb_scalar_field(version.is_draft, 1),
    };
    return fb_add_table(&writer->builder, fields, VERSION_SLOTS);
}

static tosart_status write_root(tosa_writer *writer, const tosart_graph *graph, tosa_version version, fb_ref *root) {
    fb_refs regions = {0};
    if (!is_list(graph->regions, graph->region_count))
        return refuse_list(writer, graph->region_count, "regions");
    for (size_t i = 0; i < graph->region_count; i++)
        TRY(write_region(writer, &graph->regions[i], &regions));
    fb_field fields[ROOT_SLOTS] = {[ROOT_REGIONS] = refs_field(writer, regions)};
    fields[ROOT_VERSION] = fb_ref_field(add_version(writer, version));
    const fb_field needs[COMPATIBILITY_SLOTS] = {[COMPATIBILITY_FEATURES] = fb_scalar_field(writer->features, 8)};
    if (writer->features)
        fields[ROOT_COMPATIBILITY] = fb_ref_field(fb_add_table(&writer->builder, needs, COMPATIBILITY_SLOTS));
    *root = fb_add_table(&writer->builder, fields, ROOT_SLOTS);
    return TOSART_OK;
}

/* Large data goes after the FlatBuffer, from `tail_start` on, unless that is 0. */
static tosart_status encode(tosa_writer *writer, const tosart_graph *graph, tosa_version version, uint64_t tail_start,
                            byte_spans *pieces) {
    *writer = (tosa_writer){.memory = writer->memory,
                            .builder = {.memory = writer->memory},
                            .is_1_0 = version.release == TOSA_1_0,
                            .tail_end = tail_start,
                            .error = writer->error};
    fb_ref root = 0;
    TRY(write_root(writer, graph, version, &root));
    TRY(fb_finish(&writer->builder, root, TOSA_IDENTIFIER, pieces, writer->error));
    for (int i = 0; i < writer->tail.count; i++)
        PUSH(writer->memory, *pieces, writer->tail.at[i]);
    return TOSART_OK;
}

tosart_status tosa_write(arena *memory, const tosart_graph *graph, byte_spans *pieces, tosart_error *error) {
    tosa_version version = graph->version ? tosa_parse_version(graph->version) : (tosa_version){0};
    if (graph->version && !version.release)
        return fail(error, TOSART_INVALID_ARGUMENT, "cannot be written as TOSA '%s': choose 1.0 or 1.1",
                    graph->version);
    tosa_writer writer = {.memory = memory, .error = error};
    tosart_status status = encode(&writer, graph, version, 0, pieces);
    if (status != TOSART_LIMIT)
        return status;
    /* The FlatBuffer's size does not depend on the offsets in it, so one attempt finds where the rest starts. */
    TRY(encode(&writer, graph, version, writer.builder.size, pieces));
    return encode(&writer, graph, version, writer.builder.size, pieces);
}
