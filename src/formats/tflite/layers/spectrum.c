/* RFFT2D and the parts of complex numbers. A transform is a few batched matrix products, one for each digit of its
 * length, which every back end runs on its best kernel. */
#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/floats.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/emit.h"

enum { REAL, IMAGINARY, PARTS };
/* The first stage can be longer, as it has only one matrix. */
enum { FIRST_RADIX = 32, RADIX = 16, MAX_LENGTH = 1 << 16 };

/* One stage of decimation in time. It joins `radix` transforms of length `done` into one. */
typedef struct stage {
    int64_t done, radix;
    int64_t outputs; /* how many of each matrix's `radix` frequencies are needed */
    int64_t input_parts;
    const int32_t *frequencies; /* of the `done` rows so far */
} stage;

/* [done, (output, part), (part, digit)], with the twiddle factors multiplied in. */
static ir_tensor *stage_matrices(lowering *l, stage s) {
    static const double turn = 6.283185307179586;
    int64_t length = s.done * s.radix, columns = s.input_parts * s.radix;
    void *elements;
    ir_tensor *matrices = tfl_new_constant(l, TOSART_FP32, TFL_DIMS(s.done, s.outputs * PARTS, columns), &elements);
    for (int64_t row = 0; row < s.done * s.outputs; row++) {
        int64_t frequency = s.frequencies[row / s.outputs] + s.done * (row % s.outputs);
        float *real = (float *)elements + row * PARTS * columns, *imaginary = real + columns;
        for (int64_t digit = 0; digit < s.radix; digit++) {
            double angle = -turn * (double)(digit * frequency % length) / (double)length;
            real[digit] = (float)cos(angle);
            imaginary[digit] = (float)sin(angle);
            if (s.input_parts == PARTS) {
                real[s.radix + digit] = -imaginary[digit];
                imaginary[s.radix + digit] = real[digit];
            }
        }
    }
    return matrices;
}

static const int32_t *next_frequencies(lowering *l, stage s) {
    int32_t *frequencies = NEW_ARRAY(l->scratch, int32_t, s.done * s.outputs);
    for (int64_t row = 0; row < s.done * s.outputs; row++)
        frequencies[row] = (int32_t)(s.frequencies[row / s.outputs] + s.done * (row % s.outputs));
    return frequencies;
}

static ir_tensor *multiply(lowering *l, ir_tensor *a, ir_tensor *b) {
    ir_tensor *zero = tfl_scalar(l, TOSART_FP32, 0);
    return tfl_emit(l, TOSART_OP_MATMUL, TOSART_FP32, NULL, TFL_TENSORS(a, b, zero, zero));
}

/* A product with one column would leave most of a vector's lanes idle, so that column becomes a row. */
static ir_tensor *apply_matrices(lowering *l, ir_tensor *matrices, ir_tensor *x) {
    if (x->dims[2] > 1)
        return multiply(l, matrices, x);
    ir_tensor *rows = tfl_reshape(l, x, TFL_DIMS(x->dims[0], 1, -1));
    return multiply(l, rows, tfl_transpose(l, matrices, TFL_DIMS(0, 2, 1)));
}

/* From [1 or 2 parts, length, signals] to the lowest frequencies, [bins, 2 parts, signals]. With the signals last, each
 * stage's result is the next one's input as it lies. */
static ir_tensor *transform(lowering *l, ir_tensor *x, int64_t bins) {
    int64_t length = x->dims[1], signals = x->dims[2], rows = 1;
    stage s = {.done = 1, .input_parts = x->dims[0], .frequencies = (const int32_t[]){0}};
    do {
        s.radix = min64(length / s.done, s.done == 1 ? FIRST_RADIX : RADIX);
        s.outputs = min64(s.radix, ceil_div(bins, s.done));
        x = tfl_reshape(l, x, TFL_DIMS(s.done, s.input_parts * s.radix, -1));
        x = apply_matrices(l, stage_matrices(l, s), x);
        rows = s.done * s.outputs;
        s = (stage){.done = s.done * s.radix, .input_parts = PARTS, .frequencies = next_frequencies(l, s)};
    } while (s.done < length);

    void *elements;
    ir_tensor *order = tfl_new_constant(l, TOSART_INT32, TFL_DIMS(bins), &elements);
    for (int64_t row = 0; row < rows; row++)
        if (s.frequencies[row] < bins)
            store_int(TOSART_INT32, elements, s.frequencies[row], row);
    return tfl_take(l, tfl_reshape(l, x, TFL_DIMS(rows, PARTS, signals)), 0, order);
}

/* Cuts the axis to the transform's length, or fills it with zeros. */
static ir_tensor *fit_length(lowering *l, ir_tensor *x, int axis, int64_t length) {
    TFL_EXPECT(l, length > 0 && !(length & (length - 1)), "a length must be a power of two, not %" PRId64, length);
    if (length > MAX_LENGTH)
        tfl_unsupported(l, "lengths are limited to %d, but one is %" PRId64, MAX_LENGTH, length);
    x = tfl_slice_axis(l, x, axis, 0, min64(length, x->dims[axis]));
    return tfl_pad_axis(l, x, axis, 0, length - x->dims[axis], tfl_scalar(l, TOSART_FP32, 0));
}

static void lower_rfft2d(lowering *l) {
    ir_tensor *x = tfl_input(l, 0)->value;
    tfl_ints lengths = tfl_input_ints(l, 1);
    int rank = x->rank;
    TFL_EXPECT(l, rank >= 2 && lengths.count == 2, "it needs 2 axes and 2 lengths, not %d and %d", rank, lengths.count);
    int64_t height = lengths.at[0], width = lengths.at[1], bins = width / 2 + 1;
    x = fit_length(l, fit_length(l, x, rank - 2, height), rank - 1, width);

    ir_tensor *rows = tfl_transpose(l, tfl_reshape(l, x, TFL_DIMS(1, -1, width)), TFL_DIMS(0, 2, 1));
    ir_tensor *spectrum = transform(l, rows, bins);
    if (height == 1) {
        spectrum = tfl_transpose(l, spectrum, TFL_DIMS(2, 0, 1));
    } else {
        ir_tensor *columns = tfl_reshape(l, spectrum, TFL_DIMS(bins, PARTS, -1, height));
        columns = tfl_reshape(l, tfl_transpose(l, columns, TFL_DIMS(1, 3, 2, 0)), TFL_DIMS(PARTS, height, -1));
        spectrum = tfl_reshape(l, transform(l, columns, height), TFL_DIMS(height, PARTS, -1, bins));
        spectrum = tfl_transpose(l, spectrum, TFL_DIMS(2, 0, 3, 1));
    }
    int64_t *dims = NEW_ARRAY(l->scratch, int64_t, rank + 1);
    for (int axis = 0; axis < rank - 1; axis++)
        dims[axis] = x->dims[axis];
    dims[rank - 1] = bins;
    dims[rank] = PARTS;
    tfl_set_output(l, 0, tfl_reshape(l, spectrum, rank + 1, dims));
}

static ir_tensor *part_of(lowering *l, ir_tensor *numbers, int part) {
    int last = numbers->rank - 1;
    return tfl_reshape(l, tfl_slice_axis(l, numbers, last, part, 1), last, numbers->dims);
}

static void lower_part(lowering *l) {
    tfl_set_output(l, 0, part_of(l, tfl_input(l, 0)->value, l->row->variant));
}

static void lower_complex_abs(lowering *l) {
    ir_tensor *real = part_of(l, tfl_input(l, 0)->value, REAL);
    ir_tensor *imaginary = part_of(l, tfl_input(l, 0)->value, IMAGINARY);
    ir_tensor *power = plus(l, times(l, real, real), times(l, imaginary, imaginary));
    tfl_set_output(l, 0, tfl_square_root(l, power));
}

const tfl_operator tfl_spectra[] = {
    {"COMPLEX_ABS", lower_complex_abs, 1, 1, 1, .types = TFL_TYPE(COMPLEX64)},
    {"IMAG", lower_part, 1, 1, 1, .types = TFL_TYPE(COMPLEX64), .variant = IMAGINARY},
    {"REAL", lower_part, 1, 1, 1, .types = TFL_TYPE(COMPLEX64), .variant = REAL},
    {"RFFT2D", lower_rfft2d, 2, 2, 1, .types = TFL_TYPE(FLOAT32), .note = "lengths up to 65,536"},
    {0},
};
