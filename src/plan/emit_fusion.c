/* A fusion becomes an expression. Its nodes may differ in shape, since it looks through RESHAPEs, so the domain is
 * found afterwards: the coarsest shape that every view can take. */
#include <string.h>

#include "ir/queries.h"
#include "plan/planner.h"

/* The places where a flat range of `count` elements is cut into axes, as ascending products of trailing axes. */
typedef struct domain {
    int64_t count, cuts[VIEW_MAX_RANK];
    int cut_count;
    int64_t row_length; /* if not 0, nothing is cut finer */
} domain;

typedef struct expression_builder {
    planner *p;
    const fusion *members;
    plan_expression *expression;
    domain shape;
    const ir_tensor *source; /* NULL unless it is an epilogue */
} expression_builder;

static bool add_cut(domain *shape, int64_t cut) {
    if (cut == 1 || cut == shape->count)
        return true;
    int position = 0;
    for (int i = 0; i < shape->cut_count; i++) {
        if (shape->cuts[i] == cut)
            return true;
        if (shape->cuts[i] % cut && cut % shape->cuts[i])
            return false;
        if (shape->cuts[i] < cut)
            position++;
    }
    if (cut < shape->row_length || shape->cut_count == VIEW_MAX_RANK - 1)
        return false;
    memmove(shape->cuts + position + 1, shape->cuts + position, (size_t)(shape->cut_count++ - position) * sizeof cut);
    shape->cuts[position] = cut;
    return true;
}

/* Cuts the domain so that `view` can take its shape. False, with no change, if there is no such shape. */
static bool fit(domain *shape, plan_view view) {
    domain finer = *shape;
    int64_t cut = 1;
    view_simplify(&view);
    for (int axis = view.rank - 1; axis > 0; axis--)
        if (!add_cut(&finer, cut *= view.dims[axis]))
            return false;
    *shape = finer;
    return true;
}

static void take_shape(const domain *shape, plan_view *view) {
    int64_t dims[VIEW_MAX_RANK], inner = 1;
    for (int i = 0; i <= shape->cut_count; i++) {
        int64_t cut = i < shape->cut_count ? shape->cuts[i] : shape->count;
        dims[shape->cut_count - i] = cut / inner;
        inner = cut;
    }
    view_reshape(view, shape->cut_count + 1, dims);
}

/* Stretches a view that has one element for each row over the whole domain. */
static bool spread(const domain *shape, plan_view *view) {
    view_simplify(view);
    if (view_count(view) == shape->count)
        return true;
    if (view->rank == VIEW_MAX_RANK)
        return false;
    view_insert_axis(view, view->rank, shape->row_length, 0);
    return true;
}

static bool same_attributes(const ir_attrs *a, const ir_attrs *b) {
    return a->nan_mode == b->nan_mode && a->rounding_mode == b->rounding_mode && a->round == b->round &&
           a->scale32 == b->scale32 && a->input_unsigned == b->input_unsigned &&
           a->output_unsigned == b->output_unsigned && !memcmp(&a->min, &b->min, sizeof a->min) &&
           !memcmp(&a->max, &b->max, sizeof a->max);
}

static size_t table_bytes(tosart_type result) {
    return result == TOSART_INT8 ? 256 : 513 * sizeof(int16_t);
}

static bool same_value(const plan_value *a, const plan_value *b) {
    if (a->kind != b->kind || a->type != b->type)
        return false;
    if (a->kind == VALUE_LOAD)
        return view_equal(a->view, b->view);
    if (a->kind != VALUE_APPLY)
        return !memcmp(&a->scalar, &b->scalar, sizeof a->scalar);
    return a->op == b->op && !memcmp(a->arguments, b->arguments, sizeof a->arguments) && a->shift == b->shift &&
           a->input_zero_point == b->input_zero_point && a->output_zero_point == b->output_zero_point &&
           same_attributes(a->attrs, b->attrs) && (!a->table || !memcmp(a->table, b->table, table_bytes(a->type)));
}

/* Exporters repeat whole chains of nodes; each distinct value is computed once. */
static int add_value(expression_builder *b, plan_value value) {
    for (int i = 0; i < b->expression->values.count; i++)
        if (same_value(&b->expression->values.at[i], &value))
            return i;
    PUSH(b->p->scratch, b->expression->values, value);
    return b->expression->values.count - 1;
}

/* An operand in the shape of the node's result, or of its input for a reduction. Lower ranks align at the end. */
static plan_view broadcast_operand(plan_view view, const ir_node *node, const ir_tensor *operand) {
    const ir_tensor *output = node->outputs.at[0];
    if (node->op == TOSART_OP_RESHAPE || ir_op(node->op)->family == FAMILY_REDUCTION || ir_same_shape(operand, output))
        return view;
    if (view.rank > output->rank)
        view.rank = 0;
    while (view.rank < output->rank)
        view_insert_axis(&view, 0, 1, 0);
    view_broadcast(&view, output->dims);
    return view;
}

static bool reads_rows_in_order(plan_view view) {
    view_simplify(&view);
    return view.strides[view.rank - 1] == 0 || view.strides[view.rank - 1] == 1;
}

/* -1 if the operand does not suit an epilogue. Elsewhere it is copied into a form that does suit. */
static int add_load(expression_builder *b, const ir_node *node, const ir_tensor *operand) {
    planner *p = b->p;
    plan_view stored = reads_rows_in_order(view_of(p, operand)) ? view_of(p, operand) : dense_view_of(p, operand);
    plan_view shaped = broadcast_operand(stored, node, operand), view = shaped;
    if (!spread(&b->shape, &view) || !fit(&b->shape, view)) {
        if (b->source)
            return -1;
        view = new_temporary(p, operand, shaped.type, shaped.rank, shaped.dims);
        emit_view_copy(p, operand, shaped, view);
        spread(&b->shape, &view);
    }
    view_simplify(&view);
    return add_value(
        b, (plan_value){.kind = VALUE_LOAD, .type = view.type, .view = arena_copy(p->memory, &view, sizeof view)});
}

/* Exporters spell a scalar as a whole tensor now and then. */
static bool is_uniform(const ir_tensor *tensor) {
    size_t size = tosart_type_size(tensor->type);
    return ir_is_constant(tensor) &&
           !memcmp(tensor->data, (const char *)tensor->data + size, (size_t)ir_bytes(tensor) - size);
}

static int add_operand(expression_builder *b, const ir_node *node, const ir_tensor *operand) {
    const tensor_state *state = state_of(b->p, operand);
    if (state->member_of == b->members)
        return state->value;
    if (operand == b->source)
        return add_value(b, (plan_value){.kind = VALUE_SOURCE, .type = operand->type});
    if (!is_uniform(operand))
        return add_load(b, node, operand);
    plan_value scalar = {.kind = VALUE_SCALAR, .type = operand->type};
    if (type_is_float(operand->type))
        scalar.scalar.f = load_float(operand->type, operand->data, 0);
    else
        scalar.scalar.i = ir_int_at(operand, 0);
    return add_value(b, scalar);
}

static int32_t zero_point(const ir_tensor *constant, bool is_unsigned) {
    if (type_is_float(constant->type))
        return 0;
    int64_t value = ir_int_at(constant, 0);
    return (int32_t)(is_unsigned ? value & ((INT64_C(1) << type_bits(constant->type)) - 1) : value);
}

static void read_parameters(planner *p, const ir_node *node, plan_value *value) {
    ir_tensor *const *inputs = node->inputs.at;
    int zero_points = ir_zero_points(node->op);
    if (zero_points) {
        value->input_zero_point = zero_point(inputs[zero_points], node->attrs.input_unsigned);
        value->output_zero_point = zero_point(inputs[zero_points + 1], node->attrs.output_unsigned);
    } else if (node->op == TOSART_OP_MUL) {
        value->shift = (int)ir_int_at(inputs[2], 0);
    } else if (node->op == TOSART_OP_TABLE) {
        size_t bytes = table_bytes(value->type);
        value->table = memcpy(arena_buffer(p->memory, bytes), inputs[1]->data, bytes);
    }
}

static int add_node(expression_builder *b, const ir_node *node) {
    if (node->op == TOSART_OP_RESHAPE)
        return add_operand(b, node, node->inputs.at[0]);
    plan_value value = {.kind = VALUE_APPLY, .type = node->outputs.at[0]->type, .op = node->op, .attrs = &node->attrs};
    for (int i = 0; i < node->inputs.count; i++) {
        if (ir_is_parameter(node->op, i) && (node->op != TOSART_OP_RESCALE || i > 2))
            continue;
        int argument = add_operand(b, node, node->inputs.at[i]);
        if (argument < 0)
            return -1;
        value.arguments[value.argument_count++] = argument;
    }
    read_parameters(b->p, node, &value);
    value.check = add_check(b->p, node);
    b->expression->has_reductions |= ir_op(node->op)->family == FAMILY_REDUCTION;
    return add_value(b, value);
}

static void choose_output(expression_builder *b) {
    const ir_tensor *result = b->members->nodes.at[0]->outputs.at[0];
    const plan_view *home = state_of(b->p, result)->home;
    plan_view view = home ? *home : (plan_view){0};
    if (home && spread(&b->shape, &view) && fit(&b->shape, view)) {
        set_view(b->p, result, *home);
    } else {
        view = new_buffer(b->p, result);
        set_view(b->p, result, view);
        spread(&b->shape, &view);
    }
    b->expression->output = view;
}

static void settle_values(expression_builder *b) {
    plan_expression *expression = b->expression;
    plan_value *values = expression->values.at;
    take_shape(&b->shape, &expression->output);
    for (int i = 0; i < expression->values.count; i++) {
        plan_value *value = &values[i];
        bool per_row = true;
        if (value->kind == VALUE_LOAD) {
            take_shape(&b->shape, (plan_view *)value->view);
            per_row = !value->view->strides[value->view->rank - 1];
        }
        for (int a = 0; a < value->argument_count && ir_op(value->op)->family != FAMILY_REDUCTION; a++)
            per_row &= values[value->arguments[a]].per_row;
        value->per_row = per_row && expression->has_reductions;
    }
    expression->values.at = arena_copy(b->p->memory, values, (size_t)expression->values.count * sizeof *values);
    expression->values.capacity = expression->values.count;
}

/* NULL if `source` is given and the fusion cannot be its epilogue. */
static const plan_expression *build_expression(planner *p, const fusion *members, const ir_tensor *source) {
    int64_t row_length = source ? core_columns(state_of(p, source)->core) : members->row_length;
    expression_builder b = {
        p, members, NEW(p->memory, plan_expression), {members->count, .row_length = row_length}, source};
    if (row_length)
        add_cut(&b.shape, row_length);
    for (int n = members->nodes.count - 1; n >= 0; n--) {
        const ir_node *node = members->nodes.at[n];
        if ((state_of(p, node->outputs.at[0])->value = add_node(&b, node)) < 0)
            return NULL;
    }
    choose_output(&b);
    settle_values(&b);
    if (!source && !members->row_length)
        join_short_rows(p, b.expression);
    if (!source)
        lengthen_blocks(b.expression);
    return b.expression;
}

const char *describe_fusion(planner *p, const char *first, const fusion *members, double *operations) {
    enum { LONGEST_NAME = 32 };
    char *text = arena_alloc(p->memory, (size_t)members->nodes.count + 3, LONGEST_NAME), *end = text;
    if (first)
        end = stpcpy(end, first);
    for (int n = members->nodes.count - 1; n >= 0; n--) {
        const ir_node *node = members->nodes.at[n];
        *operations += ir_operations(node);
        if (node->op != TOSART_OP_RESHAPE)
            end = stpcpy(stpcpy(end, end == text ? "" : "+"), tosart_op_name(node->op));
    }
    return text;
}

static void emit_map(planner *p, const fusion *members) {
    const plan_expression *expression = build_expression(p, members, NULL);
    plan_step *step = add_step(p, STEP_MAP, members->nodes.at[0]->outputs.at[0], NULL);
    step->expression = expression;
    step->output = expression->output;
    step->operators = describe_fusion(p, NULL, members, &step->operations);
}

/* The one tensor that the fusion is a function of, element by element and in the same shape, or NULL. */
static const ir_tensor *only_operand(const planner *p, const fusion *members) {
    const ir_tensor *result = members->nodes.at[0]->outputs.at[0], *found = NULL;
    for (int n = 0; n < members->nodes.count; n++) {
        const ir_node *node = members->nodes.at[n];
        if (node->attrs.per_channel)
            return NULL;
        for (int i = 0; i < node->inputs.count; i++) {
            const ir_tensor *input = node->inputs.at[i];
            if (ir_is_parameter(node->op, i) || state_of(p, input)->member_of == members || is_uniform(input))
                continue;
            if (found && found != input)
                return NULL;
            found = input;
        }
    }
    return found && !members->row_length && ir_same_shape(found, result) ? found : NULL;
}

/* Whether `axis` comes before `other` in the order of the view's memory. */
static bool lies_outside(const plan_view *view, int axis, int other) {
    return view->strides[axis] > view->strides[other] || (view->strides[axis] == view->strides[other] && axis < other);
}

/* A function of one transposed tensor runs in the order of that tensor's memory. Its result is then transposed alike,
 * and its readers may need no copy. */
static bool emit_map_transposed(planner *p, const fusion *members) {
    const ir_tensor *operand = only_operand(p, members), *result = members->nodes.at[0]->outputs.at[0];
    if (!operand || state_of(p, result)->home || tosart_type_size(result->type) > tosart_type_size(operand->type))
        return false;
    const plan_view given = view_of(p, operand);
    if (reads_rows_in_order(given))
        return false;
    int32_t order[VIEW_MAX_RANK], back[VIEW_MAX_RANK] = {0};
    for (int axis = 0; axis < given.rank; axis++) {
        for (int other = 0; other < given.rank; other++)
            if (lies_outside(&given, other, axis))
                back[axis]++;
        order[back[axis]] = axis;
    }
    plan_view ordered = given;
    view_transpose(&ordered, order);
    if (!reads_rows_in_order(ordered))
        return false;
    set_view(p, operand, ordered);
    emit_map(p, members);
    plan_view written = view_dense(view_of(p, result).buffer, result->type, ordered.rank, ordered.dims);
    view_transpose(&written, back);
    set_view(p, result, written);
    set_view(p, operand, given);
    return true;
}

void emit_fusion(planner *p, const fusion *members) {
    if (members->source) {
        const core *kernel = state_of(p, members->source)->core;
        const plan_expression *epilogue = members->row_length ? NULL : build_expression(p, members, members->source);
        emit_core(p, kernel, epilogue, members);
        if (epilogue)
            return;
    }
    if (!emit_map_transposed(p, members))
        emit_map(p, members);
    complete(p);
}
