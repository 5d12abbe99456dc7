/* GATHER and SCATTER. */
#include <string.h>

#include "backends/cpu/runtime/builder.h"
#include "base/numbers.h"

typedef struct indexed_job {
    cpu_address values, indices, output;
    int64_t indices_per_batch, table_rows, row_bytes;
} indexed_job;

/* The sizes of single elements are worth a copy without a call. */
static inline void copy_row(uint8_t *to, const uint8_t *from, int64_t bytes) {
    if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 2)
        memcpy(to, from, 2);
    else if (bytes == 1)
        *to = *from;
    else
        memcpy(to, from, (size_t)bytes);
}

static inline void move_rows(indexed_job job, const cpu_thread *thread, bool scatters, int64_t begin, int64_t end) {
    const uint8_t *values = cpu_resolve(thread, job.values), *indices = cpu_resolve(thread, job.indices);
    uint8_t *output = cpu_resolve(thread, job.output);
    for (int64_t batch = begin / job.indices_per_batch; begin < end; batch++) {
        for (int64_t stop = min64(end, (batch + 1) * job.indices_per_batch); begin < stop; begin++) {
            int32_t index;
            memcpy(&index, indices + begin * (int64_t)sizeof index, sizeof index);
            int64_t row = batch * job.table_rows + clamp64(index, 0, job.table_rows - 1);
            copy_row(output + (scatters ? row : begin) * job.row_bytes,
                     values + (scatters ? begin : row) * job.row_bytes, job.row_bytes);
        }
    }
}

static void gather(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    move_rows(*(const indexed_job *)state, thread, false, begin, end);
}

/* An item is a whole batch, so that the last of repeated indices wins with any number of threads. */
static void scatter(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const indexed_job *job = state;
    move_rows(*job, thread, true, begin * job->indices_per_batch, end * job->indices_per_batch);
}

void cpu_build_indexed(cpu_builder *builder, const plan_step *step) {
    const plan_view *values = &step->indexed.values, *indices = &step->indexed.indices;
    bool scatters = step->kind == STEP_SCATTER;
    indexed_job *job = NEW(builder->memory, indexed_job);
    *job = (indexed_job){
        .values = cpu_locate_exactly(builder, values),
        .indices = cpu_locate_exactly(builder, indices),
        .output = cpu_locate(builder, &step->output),
        .indices_per_batch = indices->dims[1],
        .table_rows = scatters ? step->output.dims[1] : values->dims[1],
        .row_bytes = values->dims[2] * (int64_t)tosart_type_size(values->type),
    };
    cpu_name_kernel(builder, "%s_%s", scatters ? "scatter" : "gather", values->dims[2] == 1 ? "scalar" : "rows");
    cpu_add_job(builder, (cpu_job){scatters ? scatter : gather, job, scatters ? indices->dims[0] : view_count(indices),
                                   .cycles = (double)view_count(indices) * (4 + (double)job->row_bytes / 16)});
}
