#include "backends/cpu/kernels/fft.h"

#include "backends/cpu/kernels/isa.h"
#include "backends/cpu/kernels/vector.h"
#include "base/numbers.h"

enum { LINES = VECTOR_BYTES / sizeof(double) };

typedef double vf64 __attribute__((vector_size(VECTOR_BYTES)));

typedef struct complex_lanes {
    vf64 real, imaginary;
} complex_lanes;

static int64_t start_of(const fft_lines *lines, int64_t line) {
    return line / lines->adjoining * lines->stride + line % lines->adjoining;
}

ALWAYS_INLINE double load(tosart_type type, const void *parts, int64_t index) {
    return type == TOSART_FP32 ? ((const float *)parts)[index] : ((const double *)parts)[index];
}

ALWAYS_INLINE void store(tosart_type type, void *parts, int64_t index, double value) {
    if (type == TOSART_FP32)
        ((float *)parts)[index] = (float)value;
    else
        ((double *)parts)[index] = value;
}

/* Lanes past `count` repeat the last line. */
static void load_lines(const fft_task *task, int64_t first, int count, complex_lanes *values) {
    const fft_lines from = task->from;
    int64_t starts[LINES];
    for (int lane = 0; lane < LINES; lane++)
        starts[lane] = start_of(&from, first + min64(lane, count - 1));
    for (int64_t i = 0; i < task->length; i++) {
        complex_lanes value = {0};
        UNROLL
        for (int lane = 0; lane < LINES; lane++) {
            value.real[lane] = load(from.type, from.real, starts[lane] + i * from.adjoining);
            if (from.imaginary)
                value.imaginary[lane] = load(from.type, from.imaginary, starts[lane] + i * from.adjoining);
        }
        values[task->reversed[i]] = value;
    }
}

static void store_lines(const fft_task *task, int64_t first, int count, const complex_lanes *values) {
    const fft_lines to = task->to;
    for (int lane = 0; lane < count; lane++) {
        const int64_t start = start_of(&to, first + lane);
        for (int64_t i = 0; i < task->kept; i++) {
            store(to.type, to.real, start + i * to.adjoining, values[i].real[lane]);
            store(to.type, to.imaginary, start + i * to.adjoining, values[i].imaginary[lane]);
        }
    }
}

static void transform(const fft_task *task, complex_lanes *values) {
    const int64_t length = task->length;
    for (int64_t half = 1, spacing = length / 2; half < length; half *= 2, spacing /= 2) {
        for (complex_lanes *evens = values; evens < values + length; evens += 2 * half) {
            for (int64_t k = 0; k < half; k++) {
                const double cosine = task->cosines[k * spacing], sine = task->sines[k * spacing];
                const complex_lanes even = evens[k], odd = evens[k + half];
                const vf64 real = odd.real * cosine + odd.imaginary * sine;
                const vf64 imaginary = odd.imaginary * cosine - odd.real * sine;
                evens[k] = (complex_lanes){even.real + real, even.imaginary + imaginary};
                evens[k + half] = (complex_lanes){even.real - real, even.imaginary - imaginary};
            }
        }
    }
}

fft_kernel FOR_ISA(transform_lines);

void FOR_ISA(transform_lines)(const fft_task *task, int64_t first_line, int64_t end_line) {
    for (int64_t line = first_line; line < end_line; line += LINES) {
        int count = (int)min64(LINES, end_line - line);
        load_lines(task, line, count, task->scratch);
        transform(task, task->scratch);
        store_lines(task, line, count, task->scratch);
    }
}
