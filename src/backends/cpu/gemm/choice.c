#include "backends/cpu/gemm/choice.h"

#include <math.h>

#include "backends/cpu/gemm/window.h"
#include "backends/cpu/tuning.h"

/* The system is asked only once a step would gain, since its leave changes the whole process. */
static unit_state try_unit(cpu_builder *builder) {
    const kernel_table *table = &builder->target->kernels;
    const gemm_kernel *unit = kernel_table_unit_gemm(table, TOSART_INT8, TOSART_INT8);
    if (!unit->request_unit())
        return UNIT_REFUSED;
    bool agree = gemm_kernels_agree(builder->scratch, unit, kernel_table_gemm(table, TOSART_INT8, TOSART_INT8));
    return agree ? UNIT_READY : UNIT_FAULTY;
}

static bool has_unit(cpu_builder *builder) {
    if (builder->unit == UNIT_UNTRIED)
        builder->unit = try_unit(builder);
    return builder->unit == UNIT_READY;
}

/* For all the columns of so many rows. */
static double product_cycles(const gemm_window *window, const gemm_kernel *kernel, double rows) {
    double products = (double)(window->slices * kernel->kr * gemm_passes(kernel));
    return rows * (double)round_up(window->shape->columns, kernel->lanes) * products / kernel->products;
}

static double vector_cycles(cpu_builder *builder, const gemm_shape *shape, const gemm_kernel *kernel) {
    gemm_window window = gemm_window_create(builder->scratch, shape, kernel, GEMM_MIN_BLOCK_PIXELS);
    if (!kernel->survey)
        return product_cycles(&window, kernel, (double)(shape->batches * shape->pixels));
    int64_t surveyed = shape->batches * ceil_div(shape->pixels, kernel->mr) * window.slices;
    return product_cycles(&window, kernel, (double)(shape->batches * round_up(shape->pixels, 2))) +
           (double)surveyed * kernel->survey->cycles;
}

/* It leaves out the finish, which costs vectors the same. */
static double unit_cycles(cpu_builder *builder, const gemm_shape *shape, const gemm_kernel *kernel) {
    gemm_window window = gemm_window_create(builder->scratch, shape, kernel, GEMM_MIN_BLOCK_PIXELS);
    double blocks = (double)(shape->batches * shape->pixels) / (double)window.block_pixels;
    double groups = blocks * (double)window.groups->count;
    int passes = gemm_passes(kernel), each_tile = passes * UNIT_TILE_CYCLES + (passes - 1) * UNIT_PASS_CYCLES;
    double tiles = groups * (double)ceil_div(shape->columns, kernel->lanes);
    return product_cycles(&window, kernel, groups * GEMM_GROUP_ROWS) + tiles * each_tile + UNIT_ENTRY_CYCLES;
}

/* The unit is only twice as fast as vectors here, so all else counts too, and it must win by a margin. */
static double split_cycles(cpu_builder *builder, const gemm_shape *shape, const gemm_kernel *kernel) {
    double rows = (double)(shape->batches * shape->pixels);
    double waiting = fmax(1, SPLIT_ARRIVAL_ROWS / (double)shape->pixels);
    int64_t stagings = ceil_div(shape->columns, (int64_t)GEMM_MIN_REPAYING_PANELS * kernel->nr);
    double each_row = SPLIT_CYCLES_PER_INPUT * (double)(stagings * shape->channels) +
                      SPLIT_CYCLES_PER_RESULT * (double)shape->columns;
    return SPLIT_MARGIN * (unit_cycles(builder, shape, kernel) * waiting + rows * each_row);
}

static const gemm_kernel *unit_kernel(const cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    return kernel_table_unit_gemm(&builder->target->kernels, c->input.type, c->weights.type);
}

bool gemm_unit_beats(cpu_builder *builder, const plan_step *step, double cycles) {
    const gemm_kernel *unit = unit_kernel(builder, step);
    if (!unit)
        return false;
    gemm_shape shape = gemm_shape_of(step, &step->output);
    if (gemm_splits_floats(unit))
        return plan_constant(builder->plan, &step->contraction.weights) && shape.channel_stride == sizeof(float) &&
               split_cycles(builder, &shape, unit) < cycles && has_unit(builder);
    return shape.pixels >= UNIT_MIN_ROWS && unit_cycles(builder, &shape, unit) < cycles && has_unit(builder);
}

/* Judged from a sample of them. */
static bool has_small_weights(const plan *planned, const plan_view *weights) {
    enum { SAMPLES = 512, ODD_STEP = 1000003 };
    const int8_t *data = plan_constant(planned, weights);
    int64_t squares = 0;
    for (int64_t sample = 0; sample < SAMPLES && data; sample++) {
        int64_t offset = view_distance_to(weights, sample * ODD_STEP);
        squares += (int64_t)data[offset] * data[offset];
    }
    return data && squares / SAMPLES <= SHORT_SUMS_MOST_MEAN_SQUARE;
}

const gemm_kernel *gemm_vector_kernel(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const kernel_table *table = &builder->target->kernels;
    const gemm_kernel *plain = kernel_table_gemm(table, c->input.type, c->weights.type);
    if (!table->short_sums || c->input.type != TOSART_INT8 || c->weight_zero_point ||
        !has_small_weights(builder->plan, &c->weights))
        return plain;
    gemm_shape shape = gemm_shape_of(step, &step->output);
    bool gains = vector_cycles(builder, &shape, table->short_sums) < vector_cycles(builder, &shape, plain);
    return gains ? table->short_sums : plain;
}

/* Packing in each run would cost more than four bits save. */
static const gemm_kernel *narrowest_kernel(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const kernel_table *table = &builder->target->kernels;
    if (c->has_int4_weights && !c->weight_zero_point && plan_constant(builder->plan, &c->weights)) {
        const gemm_kernel *nibbles = kernel_table_gemm(table, c->input.type, TOSART_INT4);
        if (nibbles && gemm_shape_of(step, &step->output).channels % nibbles->kr == 0)
            return nibbles;
    }
    return gemm_vector_kernel(builder, step);
}

const gemm_kernel *gemm_choose_kernel(cpu_builder *builder, const plan_step *step) {
    const plan_contraction *c = &step->contraction;
    const gemm_kernel *vectors = kernel_table_gemm(&builder->target->kernels, c->input.type, c->weights.type);
    const gemm_kernel *unit = unit_kernel(builder, step);
    if (!unit)
        return narrowest_kernel(builder, step);
    /* bf16 rounds otherwise on vectors, which are also slow at it on the processors that have a unit. */
    if (unit->input == TOSART_BF16)
        return has_unit(builder) ? unit : vectors;
    gemm_shape shape = gemm_shape_of(step, &step->output);
    return gemm_unit_beats(builder, step, vector_cycles(builder, &shape, vectors)) ? unit
                                                                                   : narrowest_kernel(builder, step);
}
