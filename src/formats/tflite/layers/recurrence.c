#include "formats/tflite/layers/recurrence.h"

#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/layers/product.h"
#include "formats/tflite/layers/selection.h"

static ir_tensor *as_item(lowering *l, ir_tensor *step) {
    return tfl_reshape(l, step, 2, step->dims + 1);
}

tfl_scan tfl_begin_scan(lowering *l, ir_tensor *sequence, int count, ir_tensor *const *states) {
    tfl_scan scan = {.state_count = count, .steps = sequence->dims[0]};
    scan.states = NEW_ARRAY(l->scratch, ir_tensor *, count + 1);
    for (int i = 0; i < count; i++)
        scan.states[i] = states[i];
    if (scan.steps == 1) {
        scan.item = as_item(l, sequence);
        return scan;
    }
    TFL_EXPECT(l, scan.steps <= INT32_MAX, "a sequence of %s is too long", ir_spell(sequence).text);
    /* The history is carried after the states. */
    scan.states[count] =
        tfl_filled(l, states[0]->type, TFL_DIMS(scan.steps, states[0]->dims[0], states[0]->dims[1]), 0);
    scan.loop = tfl_begin_loop(l, scan.steps, count + 1, scan.states);
    scan.states = scan.loop.carried;
    scan.item = as_item(l, tfl_take(l, sequence, 0, scan.loop.turn));
    return scan;
}

ir_tensor *tfl_end_scan(lowering *l, tfl_scan *scan, ir_tensor *const *next) {
    int count = scan->state_count;
    ir_tensor **carried = NEW_ARRAY(l->scratch, ir_tensor *, count + 1);
    for (int i = 0; i < count; i++)
        carried[i] = next[i];
    if (scan->steps == 1) {
        scan->states = carried;
        return tfl_raise_rank(l, next[0], 3);
    }
    carried[count] = tfl_replace_row(l, scan->states[count], scan->loop.turn, next[0]);
    tfl_end_loop(l, &scan->loop, carried);
    scan->states = scan->loop.carried;
    return scan->states[count];
}

static ir_tensor *swap_time_and_batch(lowering *l, ir_tensor *x) {
    if (x->dims[0] == 1 || x->dims[1] == 1)
        return tfl_reshape(l, x, TFL_DIMS(x->dims[1], x->dims[0], x->dims[2]));
    return tfl_transpose(l, x, TFL_DIMS(1, 0, 2));
}

ir_tensor *tfl_read_sequence(lowering *l, bool time_major) {
    if (tfl_input(l, 0)->value->rank == 2)
        return tfl_raise_rank(l, tfl_input(l, 0)->value, 3);
    ir_tensor *x = tfl_ranked_input(l, 0, 3);
    return time_major ? x : swap_time_and_batch(l, x);
}

void tfl_write_sequence(lowering *l, ir_tensor *sequence, bool time_major) {
    if (tfl_input(l, 0)->value->rank == 2)
        tfl_set_output(l, 0, as_item(l, sequence));
    else
        tfl_set_output(l, 0, time_major ? sequence : swap_time_and_batch(l, sequence));
}

ir_tensor *tfl_project(lowering *l, tfl_projection projection, ir_tensor *x) {
    tfl_product product = {
        .input = projection.input,
        .weights = projection.weights,
        .bias = projection.bias,
        .output = projection.output,
        .asymmetric = projection.asymmetric,
    };
    int last = tfl_axis(l, -1, x->rank);
    ir_tensor *y = tfl_dense(l, product, tfl_reshape(l, x, TFL_DIMS(-1, x->dims[last])));
    return tfl_reshape_rows(l, y, last, x->dims);
}

ir_tensor *tfl_real_weights(lowering *l, const tfl_tensor *weights) {
    ir_tensor *reals = tfl_cast(l, tfl_signed_weights(l, weights), TOSART_FP32);
    return type_is_float(weights->type) ? reals : times_number(l, reals, weights->scale);
}

ir_tensor *tfl_activate_state(lowering *l, ir_tensor *x, tfl_activation activation) {
    if (activation == TFL_SIGN_BIT)
        tfl_unsupported(l, "the activation SIGN_BIT is not supported");
    if (activation == TFL_TANH)
        return tfl_unary(l, TOSART_OP_TANH, x);
    return tfl_activate(l, x, tfl_output(l, 0), activation);
}

static void lower_rnn(lowering *l) {
    enum { INPUT, WEIGHTS, RECURRENT_WEIGHTS, BIAS, STATE };
    /* A sequence's options have time_major in front of the others. */
    bool is_sequence = l->row->variant == TFL_SEQUENCE, time_major = is_sequence && tfl_byte_option(l, 0, false);
    int activation_slot = is_sequence ? 1 : 0, asymmetric_slot = activation_slot + 1;
    tfl_projection projection = {tfl_input(l, INPUT), tfl_input(l, WEIGHTS), tfl_input(l, BIAS), tfl_output(l, 0),
                                 tfl_byte_option(l, asymmetric_slot, false)};
    ir_tensor *sequence = tfl_project(l, projection, tfl_read_sequence(l, time_major));
    projection.weights = tfl_input(l, RECURRENT_WEIGHTS);
    projection.bias = NULL;

    tfl_scan scan = tfl_begin_scan(l, sequence, TFL_TENSORS(tfl_ranked_input(l, STATE, 2)));
    ir_tensor *sums = plus(l, scan.item, tfl_project(l, projection, scan.states[0]));
    ir_tensor *state = tfl_activate_state(l, sums, tfl_byte_option(l, activation_slot, TFL_NONE));
    tfl_write_sequence(l, tfl_end_scan(l, &scan, &state), time_major);
    tfl_update_input(l, STATE, scan.states[0]);
}

const tfl_operator tfl_rnns[] = {
    {"RNN", lower_rnn, 5, 5, 1, .types = TFL_TYPE(FLOAT32), .variant = TFL_SINGLE_STEP},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", lower_rnn, 5, 5, 1, .types = TFL_TYPE(FLOAT32), .variant = TFL_SEQUENCE},
    {0},
};
