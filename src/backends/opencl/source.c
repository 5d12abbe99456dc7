#include "backends/opencl/source.h"

#include <string.h>

#include "base/numbers.h"
#include "clcache/checksum.h"

kernel_source source_begin(arena *memory, const kernel_task *task, const tiling *tiles) {
    kernel_source s = {.memory = memory, .task = task, .tiles = *tiles, .before = "", .after = ""};
    s.macros = s.functions = (text_buffer){.memory = memory};
    for (knob k = 0; k < KNOB_COUNT; k++)
        source_number(&s, knob_name(k), tiles->of[k]);
    return s;
}

void source_number(kernel_source *s, const char *name, int64_t value) {
    text_add(&s->macros, "#define %s %lld\n", name, (long long)value);
}

void source_macro(kernel_source *s, const char *name, const char *text) {
    text_add(&s->macros, "#define %s %s\n", name, text);
}

int64_t group_columns(const tiling *tiles) {
    return tiles->of[KNOB_GROUP_X] * tiles->of[KNOB_TILE_VECTORS] * tiles->of[KNOB_LANES];
}

void source_grid(kernel_source *s, int64_t row_tiles, int64_t columns) {
    source_groups(s, row_tiles, columns, ceil_div(columns, group_columns(&s->tiles)));
}

void source_groups(kernel_source *s, int64_t row_tiles, int64_t columns, int64_t column_groups) {
    const int *of = s->tiles.of;
    int64_t row_groups = ceil_div(row_tiles, of[KNOB_GROUP_Y]);
    source_macro(s, "COLUMNS", source_size(s, columns));
    source_macro(s, "ROW_GROUPS", source_size(s, row_groups));
    source_macro(s, "COLUMN_GROUPS", source_size(s, column_groups));
    s->local[0] = (size_t)of[KNOB_GROUP_X];
    s->local[1] = s->global[1] = (size_t)of[KNOB_GROUP_Y];
    s->global[0] = (size_t)(row_groups * column_groups) * s->local[0];
}

const char *storage_type(tosart_type type) {
    size_t size = tosart_type_size(type);
    if (type_is_float(type))
        return size == 4 ? "float" : size == 2 ? "ushort" : "uchar";
    return size == 8 ? "long" : size == 4 ? "int" : size == 2 ? "short" : "char";
}

const char *lane_type(tosart_type type) {
    return type_is_float(type) ? "float" : tosart_type_size(type) == 8 ? "long" : "int";
}

const char *source_int(kernel_source *s, int32_t value) {
    PUSH(s->memory, s->scalars, value);
    return arena_printf(s->memory, "scalars[%d]", s->scalars.count - 1);
}

const char *source_size(kernel_source *s, int64_t value) {
    if (!s->has_open_sizes)
        return TEXT("%lld", (long long)value);
    s->sizes_hash = hash_bytes(s->sizes_hash, &value, sizeof value);
    return source_int(s, (int32_t)value);
}

const char *source_float(kernel_source *s, float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return arena_printf(s->memory, "as_float(%s)", source_int(s, bits));
}

const char *source_check(kernel_source *s, int check) {
    s->has_checks = true;
    return source_int(s, check);
}

kernel_operand view_operand(const char *name, const plan_view *view, bool written) {
    return (kernel_operand){name, view->type, OPERAND_VIEW, written, view->buffer, .offset = (int32_t)view->offset};
}

void source_operand(kernel_source *s, kernel_operand operand) {
    PUSH(s->memory, s->operands, operand);
}

static void write_load(text_buffer *out, const char *name, const char *type, int lanes, int64_t stride, bool aligned) {
    text_add(out, "HELPER %sv load_%s(__global const %s *at) {\n    return ", type, name, type);
    if (stride == 1 && aligned) {
        text_add(out, "*(__global const %sv *)at", type);
    } else if (stride == 1) {
        text_add(out, "load_lanes(at)");
    } else {
        text_add(out, "(%sv)(at[0]", type);
        for (int lane = 1; lane < lanes && stride; lane++)
            text_add(out, ", at[%lld]", (long long)(lane * stride));
        text_add(out, ")");
    }
    text_add(out, ";\n}\n");
}

/* Stores the lanes from `first` on, in as few pieces as there can be. */
static void write_pieces(text_buffer *out, int first, int lanes, int64_t stride) {
    static const char lane_names[] = "0123456789abcdef";
    for (int size = stride == 1 ? lanes : 1; size; size /= 2) {
        for (; first + size <= lanes; first += size) {
            long long place = first * stride;
            if (lanes == 1)
                text_add(out, " at[%lld] = value;", place);
            else if (size == 1)
                text_add(out, " at[%lld] = value.s%x;", place, first);
            else
                text_add(out, " vstore%d(value.s%.*s, 0, at + %lld);", size, size, lane_names + first, place);
        }
    }
}

static void write_store(text_buffer *out, const char *name, const char *type, int lanes, int64_t stride, bool aligned,
                        int64_t columns) {
    text_add(out, "HELPER void store_%s(__global %s *at, %sv value, int column) {\n   ", name, type, type);
    if (stride && columns % lanes) {
        text_add(out, " if (column %% LANES) {");
        write_pieces(out, lanes - (int)(columns % lanes), lanes, stride);
        text_add(out, " return; }\n   ");
    }
    if (stride == 1 && aligned)
        text_add(out, " *(__global %sv *)at = value;", type);
    else
        write_pieces(out, stride ? 0 : lanes - 1, lanes, stride);
    text_add(out, "\n}\n");
}

void source_loaded(kernel_source *s, kernel_operand operand, int64_t stride, bool aligned) {
    source_operand(s, operand);
    write_load(&s->functions, operand.name, storage_type(operand.type), s->tiles.of[KNOB_LANES], stride, aligned);
}

/* The elements from one sample's part of a buffer to the next one's. All samples share a constant. */
static int64_t sample_stride(const kernel_source *s, int index, tosart_type type) {
    const plan_buffer *buffer = &s->task->plan->buffers.at[index];
    return buffer->kind == BUFFER_CONSTANT ? 0 : (int64_t)(buffer->bytes / tosart_type_size(type));
}

void source_view(kernel_source *s, const char *name, const plan_view *view, int axis, bool written) {
    int lanes = s->tiles.of[KNOB_LANES];
    bool aligned = view->offset % lanes == 0 && view->dims[axis] % lanes == 0;
    aligned &= sample_stride(s, view->buffer, view->type) % lanes == 0;
    for (int other = 0; other < view->rank; other++)
        aligned &= other == axis || view->dims[other] == 1 || view->strides[other] % lanes == 0;
    if (!written) {
        source_loaded(s, view_operand(name, view, false), view->strides[axis], aligned);
        return;
    }
    source_operand(s, view_operand(name, view, true));
    write_store(&s->functions, name, storage_type(view->type), lanes, view->strides[axis], aligned, view->dims[axis]);
}

void source_columns(kernel_source *s, const char *name, tosart_type type, const void *data, int64_t count) {
    size_t bytes = (size_t)count * tosart_type_size(type);
    source_loaded(s, (kernel_operand){name, type, .data = data, .bytes = bytes}, 1,
                  count % s->tiles.of[KNOB_LANES] == 0);
}

const char *offset_text(kernel_source *s, const plan_view *view, int first, int end, const char *index) {
    plan_view axes = {0};
    for (int axis = first; axis < end; axis++)
        view_insert_axis(&axes, axes.rank, view->dims[axis], view->strides[axis]);
    view_simplify(&axes);
    text_buffer text = {.memory = s->memory};
    text_add(&text, "(0");
    int64_t inner = 1;
    for (int axis = axes.rank - 1; axis >= 0; inner *= axes.dims[axis--]) {
        if (!axes.strides[axis] || axes.dims[axis] == 1)
            continue;
        text_add(&text, " + (int)((uint)(%s) / %lldu", index, (long long)inner);
        if (axis)
            text_add(&text, " %% %lldu", (long long)axes.dims[axis]);
        text_add(&text, ") * %s", source_size(s, axes.strides[axis]));
    }
    text_add(&text, ")");
    return text.text;
}

const char *address_text(kernel_source *s, const char *name, const plan_view *view) {
    return TEXT("%s + (%s + column * %lld)", name, offset_text(s, view, 0, view->rank - 1, "row"),
                (long long)view->strides[view->rank - 1]);
}

static void list_pointers(kernel_source *s, const char *macro, const char *qualifier) {
    text_add(&s->macros, "\n#define %s", macro);
    for (const kernel_operand *operand = s->operands.at; operand < s->operands.at + s->operands.count; operand++)
        text_add(&s->macros, "%s __global %s%s *%s%s", operand > s->operands.at ? "," : "",
                 operand->written ? "" : "const ", storage_type(operand->type), qualifier, operand->name);
}

/* The kernel takes each operand's pointer. So do helpers, without `restrict`, which oclgrind cannot run once it is
 * inlined. */
static void declare_parameters(kernel_source *s) {
    list_pointers(s, "PARAMETERS", "");
    list_pointers(s, "KERNEL_PARAMETERS", "restrict ");
    text_add(&s->macros, "\n#define ARGUMENTS");
    for (int i = 0; i < s->operands.count; i++)
        text_add(&s->macros, "%s %s", i ? "," : "", s->operands.at[i].name);
    text_add(&s->macros, "\n");
}

/* Offsets come among the scalars, since a device limits the size of a kernel's arguments. */
static void declare_offsets(kernel_source *s) {
    text_add(&s->macros, "#define APPLY_OFFSETS");
    for (const kernel_operand *operand = s->operands.at; operand < s->operands.at + s->operands.count; operand++) {
        int64_t stride = operand->kind == OPERAND_VIEW ? sample_stride(s, operand->buffer, operand->type) : 0;
        if (operand->offset)
            text_add(&s->macros, " %s += %s;", operand->name, source_int(s, operand->offset));
        if (stride)
            text_add(&s->macros, " %s += sample_number() * %s;", operand->name, source_int(s, (int32_t)stride));
    }
    text_add(&s->macros, "\n");
}

void source_finish(kernel_source *s) {
    declare_offsets(s);
    if (s->scalars.count)
        source_operand(s, (kernel_operand){"scalars", TOSART_INT32, .data = s->scalars.at,
                                           .bytes = (size_t)s->scalars.count * sizeof(int32_t)});
    if (s->has_checks)
        source_operand(s, (kernel_operand){"fault", TOSART_INT32, OPERAND_FAULT, .written = true});
    declare_parameters(s);
    text_buffer whole = {.memory = s->memory};
    text_add(&whole, "%s%s", s->macros.text, prelude_cl);
    if (s->uses_elementwise)
        text_add(&whole, "#define NATIVE_FP16 %d\n%s", s->task->device->info.has_fp16, elementwise_cl);
    if (s->uses_elementary)
        text_add(&whole, "#define DIVIDES_EXACTLY %d\n%s", s->task->device->divides_exactly, elementary_cl);
    if (s->has_checks)
        text_add(&whole, "%s", checks_cl);
    text_add(&whole, "%s%s%s", s->before, s->functions.text, s->after);
    s->text = whole.text;
    s->hash = hash_text(HASH_START, s->text);
    s->printed_hash = hash_text(hash_text(HASH_START, s->macros.text), s->functions.text);
}
