/* Random choices, and ways to get a value of the type and shape that a move needs. */
#include <math.h>

#include "base/numbers.h"
#include "ir/type_rows.h"
#include "random_graphs/generator.h"

int pick(generator *gen, int low, int high) {
    return graph_pick(gen->g, low, high);
}

bool one_in(generator *gen, int chances) {
    return pick(gen, 1, chances) == 1;
}

int64_t pick_channels(generator *gen) {
    static const int round_vectors[] = {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, 96, 130};
    return one_in(gen, 3) ? pick(gen, 1, 20) : PICK_FROM(gen, round_vectors);
}

ir_tensor *pick_value(generator *gen) {
    int last = gen->pool.count - 1;
    return gen->pool.at[pick(gen, one_in(gen, 2) ? 0 : (int)max64(last - 5, 0), last)];
}

tosart_nan_mode pick_nan_mode(generator *gen) {
    return one_in(gen, 4) ? TOSART_NAN_IGNORE : TOSART_NAN_PROPAGATE;
}

double largest(generator *gen, const ir_tensor *x) {
    catch_up(gen);
    double size = gen->verdict == STABLE ? oracle_value(&gen->oracle, x)->largest : 0;
    return size > 0 ? size : 1;
}

bool allows(tosart_op op, tosart_type type) {
    const ir_signature *signature = ir_signature_of(op, 1);
    for (int i = 0; i < signature->row_count; i++)
        if (signature->rows[i].edition == EDITION_1_0 && signature->rows[i].types[0] >> type & 1)
            return true;
    return false;
}

static void add_extremes(generator *gen, const ir_tensor *tensor, void *data) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0};
    tosart_type type = tensor->type;
    for (int count = pick(gen, 1, 4); count > 0; count--) {
        int index = pick(gen, 0, (int)ir_count(tensor) - 1);
        if (type_is_float(type))
            store_float(type, data, index, PICK_FROM(gen, specials));
        else
            store_int(type, data, index, one_in(gen, 2) ? type_min(type) : type_max(type));
    }
}

ir_tensor *new_constant(generator *gen, tosart_type type, test_shape shape, double bound) {
    return graph_constant(gen->g, type, shape, -bound, bound);
}

ir_tensor *new_input(generator *gen, tosart_type type, test_shape shape, double bound) {
    test_graph *g = gen->g;
    if (g->block != g->graph->main)
        return new_constant(gen, type, shape, bound);
    ir_tensor *input = graph_input(g, type, shape, -bound, bound);
    void *data = g->inputs.at[g->inputs.count - 1];
    if (type_is_float(type) ? gen->has_specials : one_in(gen, type == TOSART_INT32 ? 8 : 2))
        add_extremes(gen, input, data);
    oracle_set(&gen->oracle, input, data);
    return input;
}

test_shape factorize(generator *gen, int64_t count, int rank) {
    test_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = 1;
    for (int64_t factor = 2; count > 1; factor += count % factor != 0)
        if (count % factor == 0) {
            int axis = pick(gen, 0, rank - 1);
            shape.dims[max64(axis, pick(gen, 0, rank - 1))] *= factor;
            count /= factor;
        }
    return shape;
}

static bool is_narrow_float(tosart_type type) {
    return type_is_float(type) && type != TOSART_FP32;
}

static ir_tensor *add_cast(generator *gen, ir_tensor *x, tosart_type type) {
    return x->type == type ? x : RESULT(OP(gen->g, CAST, type, shape_of(x), x));
}

static ir_tensor *scale_to(generator *gen, ir_tensor *x, double size) {
    double factor = size / largest(gen, x);
    return add_binary(gen, TOSART_OP_MUL, x,
                      graph_constant(gen->g, x->type, factorize(gen, 1, x->rank), factor / 2, factor));
}

ir_tensor *requantize(generator *gen, ir_tensor *x, tosart_type type, bool per_channel) {
    double size = type == TOSART_INT32 ? ldexp(1, pick(gen, 8, 28)) : (double)type_max(type);
    double span = largest(gen, x) + (x->type == TOSART_INT8 ? 64 : 0);
    return graph_rescale(gen->g, x, type, size / span, per_channel && x->rank);
}

ir_tensor *to_type(generator *gen, ir_tensor *x, tosart_type type) {
    bool from_float = type_is_float(x->type), to_float = type_is_float(type);
    if (x->type == type)
        return x;
    if (type == TOSART_BOOL)
        return add_condition(gen, x);
    if (x->type == TOSART_BOOL)
        return to_float ? to_type(gen, add_cast(gen, x, TOSART_INT8), type) : add_cast(gen, x, type);
    if (!from_float && !to_float)
        return requantize(gen, x, type, one_in(gen, 5));
    if (from_float && to_float)
        return add_cast(gen, is_narrow_float(x->type) ? add_cast(gen, x, TOSART_FP32) : x, type);
    return add_cast(gen, scale_to(gen, add_cast(gen, x, TOSART_FP32), to_float ? 2 : 150), type);
}

ir_tensor *to_rank(generator *gen, ir_tensor *x, int rank) {
    return x->rank == rank ? x : graph_reshape(gen->g, x, factorize(gen, ir_count(x), rank));
}

ir_tensor *to_shape(generator *gen, ir_tensor *x, test_shape shape) {
    ir_tensor wanted = {.rank = shape.rank, .dims = shape.dims};
    int64_t count = ir_count(&wanted), repeats = ceil_div(count, ir_count(x));
    if (ir_same_shape(x, &wanted))
        return x;
    if (count != ir_count(x))
        x = to_rank(gen, x, 1);
    if (repeats > 1)
        x = RESULT(OP(gen->g, TILE, x->type, SHAPE(repeats * ir_count(x)), x, graph_shape(gen->g, SHAPE(repeats))));
    if (count != ir_count(x))
        x = add_slice(gen, x, SHAPE(pick(gen, 0, (int)(ir_count(x) - count))), SHAPE(count));
    return graph_reshape(gen->g, x, shape);
}

ir_tensor *any_operand(generator *gen, tosart_type type, test_shape shape, double bound) {
    int64_t count = ir_count(&(ir_tensor){.rank = shape.rank, .dims = shape.dims});
    for (int tries = pick(gen, 0, 8); tries > 0; tries--) {
        ir_tensor *earlier = pick_value(gen);
        if (earlier->type == type && ir_count(earlier) == count)
            return to_shape(gen, earlier, shape);
    }
    if (one_in(gen, 8))
        return to_shape(gen, to_type(gen, pick_value(gen), type), shape);
    return (one_in(gen, 3) ? new_input : new_constant)(gen, type, shape, bound);
}

ir_tensor *companion(generator *gen, ir_tensor *x) {
    test_shape shape = shape_of(x);
    int form = pick(gen, 0, 6);
    for (int axis = 0; axis < x->rank; axis++) {
        bool is_last = axis == x->rank - 1;
        if (form == 0 || (form == 1 && !is_last) || (form == 2 && is_last) || (form == 3 && one_in(gen, 2)))
            shape.dims[axis] = 1;
    }
    return any_operand(gen, x->type, shape, largest(gen, x));
}
