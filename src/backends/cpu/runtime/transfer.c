#include "backends/cpu/runtime/transfer.h"

#include <string.h>

#include "backends/cpu/runtime/program.h"

static void copy_rows(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    (void)thread;
    const cpu_copying *copying = state;
    const cpu_transfer *layout = copying->layout;
    for (int64_t plane = 0; plane < layout->planes; plane++) {
        int64_t offset = (plane * layout->rows + begin) * layout->row_bytes;
        memcpy(copying->to + offset, copying->from + offset, (size_t)((end - begin) * layout->row_bytes));
    }
}

cpu_job cpu_transfer_job(const cpu_copying *copying) {
    const cpu_transfer *layout = copying->layout;
    double bytes = (double)(layout->planes * layout->rows * layout->row_bytes);
    return (cpu_job){copy_rows, copying, layout->rows, bytes / TRANSFER_BYTES_PER_CYCLE, NULL};
}

/* One image, [1,C,H,W], is cut by its rows, as the steps after its TRANSPOSE will be. Anything else is cut in order. */
static cpu_transfer lay_out(const ir_tensor *tensor) {
    int64_t bytes = ir_bytes(tensor);
    if (bytes && tensor->rank == 4 && tensor->dims[0] == 1 && tensor->dims[1] < tensor->dims[3]) {
        int64_t rows = tensor->dims[1] * tensor->dims[2];
        if (bytes % rows == 0 && bytes / rows >= MIN_TRANSFER_ROW_BYTES)
            return (cpu_transfer){tensor->dims[1], tensor->dims[2], bytes / rows};
    }
    return (cpu_transfer){1, bytes, 1};
}

void cpu_build_transfers(cpu_builder *builder) {
    cpu_program *program = builder->program;
    const plan *planned = builder->plan;
    const ir_block *main = planned->graph->main;
    program->inputs = NEW_ARRAY(builder->memory, cpu_transfer, main->inputs.count);
    program->outputs = NEW_ARRAY(builder->memory, cpu_transfer, main->outputs.count);
    for (int i = 0; i < main->inputs.count; i++)
        if (planned->buffers.at[planned->inputs[i].buffer].kind == BUFFER_ARENA)
            program->inputs[i] = lay_out(main->inputs.at[i]);
    for (int i = 0; i < main->outputs.count; i++)
        program->outputs[i] = lay_out(main->outputs.at[i]);
}
