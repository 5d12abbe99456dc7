/* One small int8 product with its RESCALE, by any kernel. */
#include <string.h>

#include "backends/cpu/gemm/choice.h"
#include "backends/cpu/gemm/weights.h"

/* On a matrix unit: a pair of groups and a short one, a whole panel and a narrow one, a whole slice and a short one. */
enum { ROWS = 40, COLUMNS = 48, LENGTH = 96, SCALE_SHIFT = 41 };

typedef struct sample {
    int8_t input[ROWS * LENGTH], weights[COLUMNS][LENGTH];
    rescale_parameters rescale;
} sample;

static int8_t next_byte(uint32_t *state) {
    *state = (uint32_t)(*state * 1664525ULL + 1013904223);
    return (int8_t)((int)(*state >> 24) % 255 - 127);
}

static const sample *make_sample(arena *scratch) {
    sample *s = NEW(scratch, sample);
    uint32_t state = 1;
    for (int i = 0; i < ROWS * LENGTH; i++)
        s->input[i] = next_byte(&state);
    /* Each column adds up to zero, so a kernel that adds 128 to its input needs no bias. */
    for (int c = 0; c < COLUMNS; c++)
        for (int k = 0; k < LENGTH / 2; k++) {
            s->weights[c][k] = next_byte(&state);
            s->weights[c][LENGTH / 2 + k] = (int8_t)-s->weights[c][k];
        }
    rescale_description scale = {.channels = COLUMNS,
                                 .multiplier = &(int32_t){1 << 30},
                                 .shift = &(int8_t){SCALE_SHIFT},
                                 .per_tensor = true,
                                 .min = INT8_MIN,
                                 .max = INT8_MAX};
    s->rescale = rescale_pack(&scale, arena_buffer(scratch, rescale_packed_bytes(COLUMNS)));
    return s;
}

static gemm_shape sample_shape(void) {
    gemm_shape shape = {.channels = LENGTH, .channel_stride = 1, .pixels = ROWS, .taps = 1, .type = TOSART_INT8};
    for (int a = 0; a < WINDOW_AXES; a++)
        shape.axes[a].plan = (plan_axis){.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    window_axis *width = &shape.axes[WINDOW_WIDTH];
    width->plan.input = width->plan.output = ROWS;
    width->input_stride = LENGTH;
    return shape;
}

static const uint8_t *multiply_sample(arena *scratch, const sample *s, const gemm_kernel *kernel) {
    gemm_shape shape = sample_shape();
    gemm_window window = gemm_window_create(scratch, &shape, kernel, ROWS);
    uint8_t *staged = arena_buffer(scratch, (size_t)window.staged_bytes);
    uint8_t *panel = arena_buffer(scratch, (size_t)(window.slices * gemm_slice_bytes(kernel, kernel->nr)));
    uint8_t *results = arena_buffer(scratch, (size_t)ROWS * COLUMNS);
    gemm_task task = {.input = gemm_window_fetch(&window, &window.first_block, (const uint8_t *)s->input, staged),
                      .row_offsets = window.row_offsets,
                      .slice_offsets = window.slice_offsets,
                      .groups = window.groups,
                      .rows = ROWS,
                      .slices = window.slices,
                      .weights = panel,
                      .bias = gemm_zeros,
                      .result_stride = COLUMNS,
                      .rescale = &s->rescale};
    gemm_enter(kernel);
    for (; task.column < COLUMNS; task.column += kernel->nr) {
        task.columns = (int)min64(kernel->nr, COLUMNS - task.column);
        task.result = results + task.column;
        kernel->pack(&(gemm_run){(const uint8_t *)s->weights + task.column * LENGTH, LENGTH, 1, LENGTH, task.columns},
                     panel);
        kernel->multiply(&task);
    }
    gemm_leave(kernel);
    return results;
}

bool gemm_kernels_agree(arena *scratch, const gemm_kernel *first, const gemm_kernel *second) {
    const sample *s = make_sample(scratch);
    return !memcmp(multiply_sample(scratch, s, first), multiply_sample(scratch, s, second), (size_t)ROWS * COLUMNS);
}
