/* LSTMs. One product serves all gates and all steps of the input, and one more all gates in each step. */
#include <math.h>

#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/layers/recurrence.h"

/* Where an operand has a tensor for each gate, this is the first. The cell gate has no peephole. */
enum {
    INPUT,
    INPUT_WEIGHTS,
    RECURRENT_WEIGHTS = 5,
    PEEPHOLES = 9,
    BIASES = 12,
    PROJECTION_WEIGHTS = 16,
    PROJECTION_BIAS,
    HIDDEN_STATE,
    CELL_STATE,
    NORM_WEIGHTS,
    OPERANDS = 24,
};
typedef enum gate { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATES } gate;
enum { ACTIVATION, CELL_CLIP, PROJECTION_CLIP, TIME_MAJOR, KERNEL_TYPE = TIME_MAJOR, ASYMMETRIC };
/* The fractional bits of an integer gate's input, and of its output. */
enum { GATE_INPUT_BITS = 12, GATE_OUTPUT_BITS = 15 };

typedef struct lstm {
    gate first_gate; /* the forget gate, if the input gate is coupled to it */
    int64_t cells;
    bool has_norms;
    tfl_projection recurrent;
} lstm;

typedef struct state {
    ir_tensor *hidden, *cell;
} state;

/* One operand of all gates as one tensor, with a scale for each row. */
static const tfl_tensor *join_gates(lowering *l, const lstm *layer, int operand) {
    tfl_tensor *joined = NEW(l->scratch, tfl_tensor);
    *joined = *tfl_input(l, operand + FORGET_GATE);
    ir_tensor *parts[GATES];
    int count = 0;
    for (int g = layer->first_gate; g < GATES; g++) {
        const tfl_tensor *part = tfl_input(l, operand + g);
        TFL_EXPECT(l, part->value->rank > 0 && part->value->dims[0] == layer->cells && ir_count(part->value),
                   "'%s' is %s, for %lld cells", part->name, ir_spell(part->value).text, (long long)layer->cells);
        if (part->quantization.count > 1 || (part->file_type == TFL_INT8 && part->zero_point))
            tfl_unsupported(l, "'%s' must have one scale, and a zero point of 0", part->name);
        parts[count++] = part->value;
    }
    joined->value = tfl_concat(l, 0, count, parts);
    if (!joined->quantization.count)
        return joined;
    float *scales = NEW_ARRAY(l->scratch, float, count * layer->cells);
    for (int64_t row = 0; row < count * layer->cells; row++)
        scales[row] = tfl_input(l, operand + (int)layer->first_gate + (int)(row / layer->cells))->scale;
    joined->quantization = (tosart_quantization){.count = (size_t)(count * layer->cells), .scales = scales};
    return joined;
}

static ir_tensor *part_for(lowering *l, const lstm *layer, ir_tensor *sums, gate which) {
    return tfl_slice_axis(l, sums, 1, (which - layer->first_gate) * layer->cells, layer->cells);
}

static ir_tensor *clip(lowering *l, ir_tensor *x, int slot) {
    float limit = tfl_float_option(l, slot, 0);
    return limit > 0 ? tfl_clamp(l, x, -limit, limit) : x;
}

static ir_tensor *row_means(lowering *l, ir_tensor *x) {
    return times_number(l, tfl_reduce(l, TOSART_OP_REDUCE_SUM, x, 1), 1.0 / (double)x->dims[1]);
}

static ir_tensor *normalize(lowering *l, ir_tensor *x, gate which) {
    ir_tensor *centered = minus(l, x, row_means(l, x));
    ir_tensor *variance = row_means(l, times(l, centered, centered));
    ir_tensor *scale = tfl_unary(l, TOSART_OP_RSQRT, plus_number(l, variance, 1e-8));
    x = times(l, times(l, centered, scale), tfl_input(l, NORM_WEIGHTS + which)->value);
    return plus(l, x, tfl_input(l, BIASES + which)->value);
}

static const tfl_tensor *peephole_of(const lowering *l, gate which) {
    return which == CELL_GATE ? NULL : tfl_optional_input(l, PEEPHOLES + (which == OUTPUT_GATE ? 2 : (int)which));
}

static ir_tensor *float_gate(lowering *l, const lstm *layer, ir_tensor *sums, gate which, ir_tensor *cell) {
    ir_tensor *x = part_for(l, layer, sums, which);
    const tfl_tensor *peephole = peephole_of(l, which);
    if (peephole)
        x = plus(l, x, times(l, cell, tfl_real_weights(l, peephole)));
    if (layer->has_norms)
        x = normalize(l, x, which);
    if (which == CELL_GATE)
        return tfl_activate_state(l, x, tfl_byte_option(l, ACTIVATION, TFL_NONE));
    return tfl_unary(l, TOSART_OP_SIGMOID, x);
}

/* Diagonal weights are vectors, and always floats. */
static ir_tensor *recur(lowering *l, const lstm *layer, ir_tensor *hidden) {
    ir_tensor *weights = layer->recurrent.weights->value;
    if (weights->rank != 1)
        return tfl_project(l, layer->recurrent, hidden);
    ir_tensor *diagonals = tfl_reshape(l, weights, TFL_DIMS(-1, layer->cells));
    ir_tensor *products = times(l, tfl_reshape(l, hidden, TFL_DIMS(-1, 1, layer->cells)), diagonals);
    return tfl_reshape(l, products, TFL_DIMS(hidden->dims[0], -1));
}

static state float_step(lowering *l, const lstm *layer, ir_tensor *from_input, state before) {
    ir_tensor *sums = plus(l, from_input, recur(l, layer, before.hidden));
    ir_tensor *forget = float_gate(l, layer, sums, FORGET_GATE, before.cell);
    ir_tensor *input = layer->first_gate == INPUT_GATE ? float_gate(l, layer, sums, INPUT_GATE, before.cell)
                                                       : number_minus(l, 1, forget);
    ir_tensor *added = times(l, input, float_gate(l, layer, sums, CELL_GATE, before.cell));
    ir_tensor *cell = clip(l, plus(l, times(l, forget, before.cell), added), CELL_CLIP);
    ir_tensor *activated = tfl_activate_state(l, cell, tfl_byte_option(l, ACTIVATION, TFL_NONE));
    ir_tensor *hidden = times(l, float_gate(l, layer, sums, OUTPUT_GATE, cell), activated);

    tfl_projection projection = layer->recurrent;
    projection.weights = tfl_optional_input(l, PROJECTION_WEIGHTS);
    projection.bias = tfl_optional_input(l, PROJECTION_BIAS);
    return (state){projection.weights ? clip(l, tfl_project(l, projection, hidden), PROJECTION_CLIP) : hidden, cell};
}

static ir_tensor *add_int16(lowering *l, ir_tensor *a, ir_tensor *b, int32_t low, int32_t high) {
    ir_tensor *sum = plus(l, tfl_cast(l, a, TOSART_INT32), tfl_cast(l, b, TOSART_INT32));
    return tfl_saturate(l, sum, (tfl_destination){TOSART_INT16, 0, low, high});
}

/* `opening` is a sigmoid's result, and `x` has the scale given. */
static ir_tensor *let_through(lowering *l, ir_tensor *opening, ir_tensor *x, double scale, const tfl_tensor *result) {
    tfl_multiplier multiplier = tfl_quantize_multiplier(l, ldexp(scale, -GATE_OUTPUT_BITS) / result->scale);
    return tfl_requantize(l, times(l, opening, x), 1 << 30, 1, &multiplier, tfl_destination_of(result, TFL_NONE));
}

/* The kernel takes the cell state's scale for the nearest power of two. */
static ir_tensor *tanh_of_cell(lowering *l, ir_tensor *cell, float scale) {
    TFL_EXPECT(l, scale > 0, "the cell state has no scale");
    int shift = (int)lroundf(log2f(scale)) + GATE_INPUT_BITS;
    return shift < 0 ? tfl_tanh_int16(l, cell, 3, -shift) : tfl_tanh_int16(l, cell, 0, shift);
}

static ir_tensor *integer_gate(lowering *l, const lstm *layer, ir_tensor *sums, gate which) {
    ir_tensor *x = part_for(l, layer, sums, which);
    return which == CELL_GATE ? tfl_tanh_int16(l, x, 0, 0) : tfl_logistic_int16(l, x, 0, 0);
}

static state integer_step(lowering *l, const lstm *layer, ir_tensor *from_input, state before) {
    const tfl_tensor *cell_state = tfl_input(l, CELL_STATE);
    double gate_scale = ldexp(1, -GATE_OUTPUT_BITS), cell_clip = tfl_float_option(l, CELL_CLIP, 0);
    int32_t high = cell_clip > 0 ? (int32_t)fmin(cell_clip / cell_state->scale, INT16_MAX) : INT16_MAX;
    int32_t low = cell_clip > 0 ? -high : INT16_MIN;

    ir_tensor *sums = add_int16(l, from_input, tfl_project(l, layer->recurrent, before.hidden), INT16_MIN, INT16_MAX);
    ir_tensor *kept =
        let_through(l, integer_gate(l, layer, sums, FORGET_GATE), before.cell, cell_state->scale, cell_state);
    ir_tensor *news = integer_gate(l, layer, sums, CELL_GATE);
    ir_tensor *added = let_through(l, integer_gate(l, layer, sums, INPUT_GATE), news, gate_scale, cell_state);
    ir_tensor *cell = add_int16(l, kept, added, low, high);
    ir_tensor *activated = tanh_of_cell(l, cell, cell_state->scale);
    ir_tensor *output = integer_gate(l, layer, sums, OUTPUT_GATE);
    return (state){let_through(l, output, activated, gate_scale, tfl_input(l, HIDDEN_STATE)), cell};
}

static void expect_supported(const lowering *l, const lstm *layer) {
    if (l->row->variant == TFL_SINGLE_STEP && tfl_byte_option(l, KERNEL_TYPE, 0))
        tfl_unsupported(l, "the BASIC kernel is not supported");
    bool is_plain = layer->first_gate == INPUT_GATE && !layer->has_norms && !peephole_of(l, FORGET_GATE) &&
                    !tfl_optional_input(l, PROJECTION_WEIGHTS) && tfl_byte_option(l, ACTIVATION, TFL_NONE) == TFL_TANH;
    if (tfl_input(l, INPUT)->type != TOSART_FP32 && !is_plain)
        tfl_unsupported(l, "on integers it must be TFLite Micro's form: with tanh and an input gate, and without "
                           "peepholes, projection or layer normalization");
}

static void lower_lstm(lowering *l) {
    static const tfl_tensor gate_sums = {"gates", TFL_INT16, TOSART_INT16, .scale = 1.0F / (1 << GATE_INPUT_BITS)};
    bool time_major = l->row->variant == TFL_SINGLE_STEP || tfl_byte_option(l, TIME_MAJOR, false);
    bool asymmetric = tfl_byte_option(l, ASYMMETRIC, false);
    lstm layer = {
        .first_gate = tfl_optional_input(l, INPUT_WEIGHTS + INPUT_GATE) ? INPUT_GATE : FORGET_GATE,
        .cells = tfl_ranked_input(l, INPUT_WEIGHTS + FORGET_GATE, 2)->dims[0],
        .has_norms = tfl_optional_input(l, NORM_WEIGHTS + FORGET_GATE) != NULL,
    };
    expect_supported(l, &layer);
    const tfl_tensor *input = tfl_input(l, INPUT), *hidden = tfl_input(l, HIDDEN_STATE),
                     *cell = tfl_input(l, CELL_STATE);
    layer.recurrent = (tfl_projection){hidden, join_gates(l, &layer, RECURRENT_WEIGHTS), NULL, &gate_sums, asymmetric};
    tfl_projection of_input = {input, join_gates(l, &layer, INPUT_WEIGHTS),
                               layer.has_norms ? NULL : join_gates(l, &layer, BIASES), &gate_sums, asymmetric};
    ir_tensor *sequence = tfl_project(l, of_input, tfl_read_sequence(l, time_major));

    int64_t batch = sequence->dims[1];
    tfl_scan scan = tfl_begin_scan(l, sequence,
                                   TFL_TENSORS(tfl_reshape(l, hidden->value, TFL_DIMS(batch, -1)),
                                               tfl_reshape(l, cell->value, TFL_DIMS(batch, layer.cells))));
    state before = {scan.states[0], scan.states[1]};
    state after = input->type == TOSART_FP32 ? float_step(l, &layer, scan.item, before)
                                             : integer_step(l, &layer, scan.item, before);
    tfl_write_sequence(l, tfl_end_scan(l, &scan, (ir_tensor *[]){after.hidden, after.cell}), time_major);
    tfl_update_input(l, HIDDEN_STATE, tfl_reshape_like(l, scan.states[0], hidden->value));
    tfl_update_input(l, CELL_STATE, tfl_reshape_like(l, scan.states[1], cell->value));
}

const tfl_operator tfl_lstms[] = {
    {"LSTM", lower_lstm, 1, OPERANDS, 1, .types = TFL_TYPE(FLOAT32), .variant = TFL_SINGLE_STEP,
     .note = "the FULL kernel"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", lower_lstm, 1, OPERANDS, 1,
     .types = TFL_TYPE(FLOAT32) | TFL_TYPE(INT8) | TFL_TYPE(INT16), .variant = TFL_SEQUENCE,
     .note = "on integers, only TFLite Micro's options"},
    {0},
};
