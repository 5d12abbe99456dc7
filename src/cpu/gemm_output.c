#include "cpu/gemm_output.h"

#include <math.h>
#include <string.h>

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

gemm_output gemm_output_create(cpu_builder *builder, const plan_step *step, int64_t columns, bool wide) {
    const plan_finish *finish = &step->contraction.finish;
    gemm_output output = {
        .finish = finish,
        .finishes = PICK_PORTABLE(gemm_finishes, builder->isa),
        .rescale = {.min = INT32_MIN, .max = INT32_MAX},
        .size = (int64_t)tosart_type_size(finish->type),
    };
    if (finish->multiplier && wide) {
        output.wide_scales = make_wide_scales(builder->memory, finish, columns);
        output.rescale = (rescale_parameters){.zero_point = finish->zero_point, .min = finish->min, .max = finish->max};
    } else if (finish->multiplier) {
        rescale_description description = {.channels = columns,
                                           .multiplier = finish->multiplier,
                                           .shift = finish->shift,
                                           .double_round = finish->double_round,
                                           .zero_point = finish->zero_point,
                                           .min = finish->min,
                                           .max = finish->max};
        output.rescale = rescale_pack(&description, arena_buffer(builder->memory, rescale_packed_bytes(columns)));
    }
    if (step->expression)
        output.epilogue = cpu_expression_compile(builder, step->expression);
    else
        output.address = cpu_locate(builder, &step->output);
    return output;
}

bool gemm_output_fuses(const gemm_output *output, const gemm_kernel *kernel) {
    return !output->finish->multiplier ||
           (kernel->rescales && output->finish->type == TOSART_INT8 && output->rescale.form != RESCALE_ANY);
}

void gemm_output_finish(const gemm_output *output, const gemm_tile *tile) {
    const plan_finish *finish = output->finish;
    if (finish->type == TOSART_FP32)
        output->finishes->clamp(tile, finish->low, finish->high);
    else if (finish->multiplier)
        output->finishes->rescale(tile, &output->rescale, finish->type);
    else
        output->finishes->narrow(tile, &output->rescale, finish->type);
}

void gemm_output_run_epilogue(const gemm_output *output, const cpu_thread *thread, const gemm_tile *tile, int64_t row,
                              uint8_t *spare) {
    const plan_finish *finish = output->finish;
    cpu_tile area = {row, tile->rows, tile->column, tile->columns, tile->sums, tile->sums_stride / 4};
    if (finish->multiplier || finish->low != -INFINITY || finish->high != INFINITY) {
        gemm_tile finishing = *tile;
        area.source = finishing.result = spare;
        area.source_stride = tile->columns;
        finishing.result_stride = tile->columns * output->size;
        gemm_output_finish(output, &finishing);
    }
    cpu_expression_run(output->epilogue, thread, &area);
}

void gemm_output_finish_wide(const gemm_output *output, const gemm_tile *tile, uint8_t *spare) {
    if (!output->finish->multiplier) {
        for (int64_t r = 0; r < tile->rows; r++)
            memcpy(tile->result + r * tile->result_stride, tile->sums + r * tile->sums_stride,
                   (size_t)tile->columns * sizeof(int64_t));
        return;
    }
    gemm_tile scaling = *tile, narrowing = *tile;
    narrowing.sums = scaling.result = spare;
    narrowing.sums_stride = scaling.result_stride = tile->sums_stride / 2;
    output->finishes->scale_wide(&scaling, &output->wide_scales);
    output->finishes->narrow(&narrowing, &output->rescale, output->finish->type);
}
