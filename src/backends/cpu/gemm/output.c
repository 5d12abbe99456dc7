#include "backends/cpu/gemm/output.h"

#include <string.h>

#include "backends/cpu/expression/wide_rescale.h"
#include "backends/cpu/runtime/wide_sums.h"
#include "base/numbers.h"

static gemm_wide_scales make_wide_scales(arena *memory, const plan_finish *finish, int64_t columns) {
    int64_t padded = round_up(columns, RESCALE_GROUP);
    int64_t *multiplier = NEW_ARRAY(memory, int64_t, padded), *shift = NEW_ARRAY(memory, int64_t, padded);
    for (int64_t c = 0; c < columns; c++) {
        multiplier[c] = finish->multiplier[c];
        shift[c] = (uint8_t)finish->shift[c];
    }
    return (gemm_wide_scales){multiplier, shift};
}

/* The step's output with its rows where an epilogue of two axes would store them. */
static plan_view with_rows_of(plan_view shape, const plan_view *rows) {
    plan_view view = view_dense(rows->buffer, shape.type, shape.rank, shape.dims);
    view.offset = rows->offset;
    for (int axis = 0; axis < view.rank - 1 && rows->rank == 2; axis++)
        view.strides[axis] = view.strides[axis] / view.dims[view.rank - 1] * rows->strides[0];
    return view;
}

static gemm_output begin_output(const cpu_builder *builder, const plan_finish *finish) {
    return (gemm_output){
        .finish = finish,
        .finishes = builder->target->kernels.finishes,
        .copy_rows = builder->target->kernels.copies->rows,
        .rescale = {.min = INT32_MIN, .max = INT32_MAX},
        .size = (int64_t)tosart_type_size(finish->type),
    };
}

gemm_output gemm_wide_output(cpu_builder *builder, const plan_finish *finish, int64_t columns) {
    gemm_output output = begin_output(builder, finish);
    output.is_wide = true;
    if (finish->multiplier) {
        output.wide_scales = make_wide_scales(builder->memory, finish, columns);
        output.rescale = (rescale_parameters){.zero_point = finish->zero_point, .min = finish->min, .max = finish->max};
    }
    return output;
}

/* For sums of 32 bits. */
static gemm_output narrow_output(cpu_builder *builder, const plan_finish *finish, int64_t columns,
                                 const gemm_kernel *kernel) {
    gemm_output output = begin_output(builder, finish);
    output.in_registers = true;
    if (!finish->multiplier)
        return output;
    rescale_description description = {.channels = columns,
                                       .multiplier = finish->multiplier,
                                       .shift = finish->shift,
                                       .double_round = finish->double_round,
                                       .zero_point = finish->zero_point,
                                       .min = finish->min,
                                       .max = finish->max};
    output.rescale = rescale_pack(&description, arena_buffer(builder->memory, rescale_packed_bytes(columns)));
    output.in_registers = kernel->rescales && finish->type == TOSART_INT8 && output.rescale.form != RESCALE_ANY;
    return output;
}

void gemm_output_create(cpu_builder *builder, gemm_output *output, const plan_step *step, const gemm_kernel *kernel) {
    const plan_finish *finish = &step->contraction.finish;
    int64_t columns = step->output.dims[step->output.rank - 1];
    int64_t products = view_count(&step->contraction.weights) / columns;
    bool adds_planes = kernel->sums == TOSART_INT48 && gemm_is_on_unit(kernel);
    if (adds_planes || cpu_needs_wide_sums(builder->plan, &step->contraction, products))
        *output = gemm_wide_output(builder, finish, columns);
    else
        *output = narrow_output(builder, finish, columns, kernel);
    output->view = step->output;
    if (gemm_tail_create(builder, step, &output->tail)) {
        output->view = with_rows_of(step->output, &step->expression->output);
    } else if (step->expression) {
        output->epilogue = cpu_expression_compile(builder, step->expression);
        output->view = view_dense(step->output.buffer, step->output.type, step->output.rank, step->output.dims);
    }
    output->address = cpu_locate(builder, &output->view);
}

/* The task, with whole vectors of results of `size` bytes in `spare`. */
static gemm_task diverted(const gemm_task *task, const gemm_kernel *kernel, uint8_t *spare, int64_t size) {
    gemm_task whole = *task;
    whole.columns = (task->columns + kernel->lanes - 1) & -kernel->lanes;
    whole.result = spare;
    whole.result_stride = whole.columns * size;
    return whole;
}

void gemm_output_finish(const gemm_output *output, const gemm_kernel *kernel, gemm_task *task, const gemm_tail *tail,
                        uint8_t *spare) {
    task->tail = tail;
    task->rescale = output->in_registers && output->finish->multiplier ? &output->rescale : NULL;
    if (!output->in_registers) {
        gemm_task summing = diverted(task, kernel, spare, sizeof(int32_t));
        kernel->multiply(&summing);
        gemm_tile tile = {spare,      task->result, summing.result_stride, task->result_stride,
                          task->rows, task->column, task->columns};
        output->finishes->rescale(&tile, &output->rescale, output->finish->type);
    } else if (task->columns & (kernel->granule - 1)) {
        gemm_task whole = diverted(task, kernel, spare, output->size);
        kernel->multiply(&whole);
        copy_plane plane = {.size = output->size, .from_row = whole.result_stride, .to_row = task->result_stride};
        output->copy_rows(&plane, spare, task->result, task->rows, task->columns);
    } else {
        kernel->multiply(task);
    }
}

static void check_sums(const cpu_thread *thread, const plan_finish *finish, const gemm_tile *tile) {
    for (int64_t r = 0; r < tile->rows; r++) {
        const int64_t *sums = (const int64_t *)(tile->sums + r * tile->sums_stride);
        for (int c = 0; c < tile->columns; c++)
            cpu_check_wide_sum(thread, finish, tile->column + c, sums[c]);
    }
}

void gemm_output_finish_int48(const gemm_output *output, const cpu_thread *thread, const gemm_tile *tile,
                              uint8_t *spare) {
    if (!output->finish->multiplier) {
        for (int64_t r = 0; r < tile->rows; r++)
            memcpy(tile->result + r * tile->result_stride, tile->sums + r * tile->sums_stride,
                   (size_t)tile->columns * sizeof(int64_t));
        return;
    }
    gemm_tile scaling = *tile, narrowing = *tile;
    narrowing.sums = scaling.result = spare;
    narrowing.sums_stride = scaling.result_stride = round_up(tile->columns, RESCALE_GROUP) * (int64_t)sizeof(int32_t);
    bool may_overflow = output->finishes->scale_wide(&scaling, &output->wide_scales);
    if (may_overflow && output->finish->check)
        check_sums(thread, output->finish, tile);
    output->finishes->narrow(&narrowing, &output->rescale, output->finish->type);
}
