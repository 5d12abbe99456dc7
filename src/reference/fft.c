/* FFT2D and RFFT2D. Both sides are powers of two. */
#include "reference/evaluation.h"

typedef struct transform {
    int64_t height, width;
    int64_t period;                /* the longer side, which the other divides */
    const double *cosines, *sines; /* of two periods; the sines are negated for an inverse transform */
    bool real_input, bounds;
} transform;

typedef struct plane {
    double *real, *imaginary;
} plane;

static void swap(double *values, int64_t i, int64_t j) {
    double kept = values[i];
    values[i] = values[j];
    values[j] = kept;
}

/* A radix-2 transform, in place. */
static void transform_line(const transform *t, double *real, double *imaginary, int64_t length, int64_t stride) {
    for (int64_t i = 1, reversed = 0; i < length; i++) {
        int64_t bit = length / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            swap(real, i * stride, reversed * stride);
            swap(imaginary, i * stride, reversed * stride);
        }
    }
    for (int64_t half = 1; half < length; half *= 2) {
        for (int64_t pair = 0; pair < length / 2; pair++) {
            int64_t k = pair & (half - 1), even = (2 * pair - k) * stride, odd = even + half * stride;
            double cosine = t->cosines[k * (t->period / (2 * half))], sine = t->sines[k * (t->period / (2 * half))];
            double turned_real = real[odd] * cosine + imaginary[odd] * sine;
            double turned_imaginary = imaginary[odd] * cosine - real[odd] * sine;
            real[odd] = real[even] - turned_real;
            imaginary[odd] = imaginary[even] - turned_imaginary;
            real[even] += turned_real;
            imaginary[even] += turned_imaginary;
        }
    }
}

static void transform_plane(const transform *t, plane values) {
    for (int64_t y = 0; y < t->height; y++)
        transform_line(t, values.real + y * t->width, values.imaginary + y * t->width, t->width, 1);
    for (int64_t x = 0; x < t->width; x++)
        transform_line(t, values.real + x, values.imaginary + x, t->height, t->width);
}

/* The specification's own sum, which alone says where infinities and NaNs go, and gives the error bounds. */
static void sum_directly(const transform *t, plane values, int64_t oy, int64_t ox, double sums[2]) {
    sums[0] = sums[1] = 0;
    for (int64_t i = 0; i < t->height * t->width; i++) {
        int64_t ay = i / t->width * oy % t->height, ax = i % t->width * ox % t->width;
        int64_t angle = ay * (t->period / t->height) + ax * (t->period / t->width);
        double cosine = t->bounds ? fabs(t->cosines[angle]) : t->cosines[angle];
        double sine = t->bounds ? fabs(t->sines[angle]) : t->sines[angle];
        double real = values.real[i], crossed = t->bounds ? real : -real;
        if (!t->real_input) {
            sums[0] += real * cosine + values.imaginary[i] * sine;
            sums[1] += crossed * sine + values.imaginary[i] * cosine;
            continue;
        }
        sums[0] += real * cosine;
        if (2 * ay % t->height || 2 * ax % t->width)
            sums[1] += crossed * sine;
        else if (t->bounds)
            sums[1] += crossed * 0;
    }
}

static bool all_finite(const double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static void put_plane(const evaluation *e, const transform *t, plane values, int64_t batch) {
    int64_t size = t->height * t->width, output_width = output_of(e)->dims[2];
    bool fast = !t->bounds && all_finite(values.real, size) && all_finite(values.imaginary, size);
    if (fast)
        transform_plane(t, values);
    for (int64_t y = 0; y < t->height; y++) {
        for (int64_t x = 0; x < output_width; x++) {
            double sums[2] = {values.real[y * t->width + x], values.imaginary[y * t->width + x]};
            if (!fast)
                sum_directly(t, values, y, x, sums);
            for (int part = 0; part < 2; part++)
                store_float(output_of(e)->type, e->outputs[part], (batch * t->height + y) * output_width + x,
                            sums[part]);
        }
    }
}

int64_t fft_scratch(const ir_node *node) {
    const ir_tensor *input = node->inputs.at[0];
    return 2 * ir_count(input) + 4 * max64(input->dims[1], input->dims[2]);
}

void evaluate_fft(evaluation *e) {
    const ir_tensor *input = input_of(e, 0);
    int64_t count = ir_count(input), height = input->dims[1], width = input->dims[2], period = max64(height, width);
    double *parts = e->scratch, *cosines = parts + 2 * count, *sines = cosines + 2 * period;
    transform t = {height, width, period, cosines, sines, e->node->op == TOSART_OP_RFFT2D, wants_bounds(e)};
    for (int64_t i = 0; i < 2 * period; i++) {
        double angle = (e->node->attrs.inverse ? -2 : 2) * M_PI * ((double)i / (double)period);
        cosines[i] = cos(angle);
        sines[i] = sin(angle);
    }
    for (int64_t i = 0; t.real_input && i < count; i++)
        parts[count + i] = 0;
    for (int part = 0; part < e->node->inputs.count; part++) {
        read_doubles(operand_at(e, part), 0, count, parts + part * count);
        if (t.bounds)
            take_magnitudes(parts + part * count, count, 0, e->node->attrs.local_bound);
    }
    for (int64_t batch = 0; batch < input->dims[0]; batch++) {
        double *real = parts + batch * height * width;
        put_plane(e, &t, (plane){real, real + count}, batch);
    }
}
