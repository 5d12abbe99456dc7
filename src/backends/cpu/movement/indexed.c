/* GATHER and SCATTER. */
#include <string.h>

#include "backends/cpu/steps.h"
#include "base/numbers.h"

typedef struct indexed_job {
    cpu_address values, indices, output;
    int64_t indices_per_batch, table_rows, row_bytes;
    bool has_int64_indices;
    int check;
} indexed_job;

static inline int64_t index_at(const indexed_job *job, const uint8_t *indices, int64_t place) {
    if (job->has_int64_indices) {
        int64_t index;
        memcpy(&index, indices + place * (int64_t)sizeof index, sizeof index);
        return index;
    }
    int32_t index;
    memcpy(&index, indices + place * (int64_t)sizeof index, sizeof index);
    return index;
}

static inline int64_t row_at(const indexed_job *job, const cpu_thread *thread, const uint8_t *indices, int64_t place) {
    int64_t index = index_at(job, indices, place);
    if (__builtin_expect((uint64_t)index < (uint64_t)job->table_rows, 1))
        return index;
    cpu_raise(thread->fault, (plan_fault){job->check, {index, place}});
    return clamp64(index, 0, job->table_rows - 1);
}

/* A short row moves without a call: as two pieces of a constant size, which may overlap. 0 is for a long row. */
static inline __attribute__((always_inline)) void copy_row(uint8_t *to, const uint8_t *from, size_t bytes,
                                                           size_t piece) {
    if (!piece) {
        memcpy(to, from, bytes);
        return;
    }
    memcpy(to, from, piece);
    if (bytes > piece)
        memcpy(to + bytes - piece, from + bytes - piece, piece);
}

static inline __attribute__((always_inline)) void gather_in_pieces(indexed_job job, const cpu_thread *thread,
                                                                   int64_t begin, int64_t end, size_t piece) {
    const uint8_t *values = cpu_resolve(thread, job.values), *indices = cpu_resolve(thread, job.indices);
    uint8_t *output = cpu_resolve(thread, job.output);
    for (int64_t batch = begin / job.indices_per_batch; begin < end; batch++) {
        const uint8_t *table = values + batch * job.table_rows * job.row_bytes;
        for (int64_t stop = min64(end, (batch + 1) * job.indices_per_batch); begin < stop; begin++)
            copy_row(output + begin * job.row_bytes, table + row_at(&job, thread, indices, begin) * job.row_bytes,
                     (size_t)job.row_bytes, piece);
    }
}

static void gather(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const indexed_job job = *(const indexed_job *)state;
    if (job.row_bytes > 64)
        gather_in_pieces(job, thread, begin, end, 0);
    else if (job.row_bytes >= 32)
        gather_in_pieces(job, thread, begin, end, 32);
    else if (job.row_bytes >= 16)
        gather_in_pieces(job, thread, begin, end, 16);
    else if (job.row_bytes >= 8)
        gather_in_pieces(job, thread, begin, end, 8);
    else if (job.row_bytes >= 4)
        gather_in_pieces(job, thread, begin, end, 4);
    else if (job.row_bytes >= 2)
        gather_in_pieces(job, thread, begin, end, 2);
    else
        gather_in_pieces(job, thread, begin, end, 1);
}

/* Each row notes the first index that names it, so an index that finds another there is a repeat. Only the rows that
 * are named are touched, however large the table is. */
static void check_repeats(const indexed_job *job, const cpu_thread *thread, int64_t first) {
    const uint8_t *indices = cpu_resolve(thread, job->indices);
    uint32_t *owners = thread->scratch;
    for (int64_t w = job->indices_per_batch - 1; w >= 0; w--)
        owners[clamp64(index_at(job, indices, first + w), 0, job->table_rows - 1)] = (uint32_t)w;
    for (int64_t w = 0; w < job->indices_per_batch; w++) {
        int64_t row = row_at(job, thread, indices, first + w);
        if (owners[row] != (uint32_t)w)
            cpu_raise(thread->fault, (plan_fault){job->check, {row, first + w}});
    }
}

static bool may_repeat(const indexed_job *job) {
    return job->check && job->indices_per_batch > 1;
}

/* An item is a whole batch, so that the last of repeated indices wins with any number of threads. */
static void scatter(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const indexed_job job = *(const indexed_job *)state;
    const uint8_t *values = cpu_resolve(thread, job.values), *indices = cpu_resolve(thread, job.indices);
    for (int64_t batch = begin; batch < end; batch++) {
        uint8_t *table = (uint8_t *)cpu_resolve(thread, job.output) + batch * job.table_rows * job.row_bytes;
        int64_t first = batch * job.indices_per_batch;
        if (may_repeat(&job))
            check_repeats(&job, thread, first);
        for (int64_t place = first; place < first + job.indices_per_batch; place++) {
            uint8_t *row = table + row_at(&job, thread, indices, place) * job.row_bytes;
            if (job.row_bytes == sizeof(int32_t))
                memcpy(row, values + place * job.row_bytes, sizeof(int32_t));
            else
                memcpy(row, values + place * job.row_bytes, (size_t)job.row_bytes);
        }
    }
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
        .has_int64_indices = indices->type == TOSART_INT64,
        .check = step->indexed.check,
    };
    if (scatters && may_repeat(job))
        cpu_reserve_scratch(builder, (size_t)job->table_rows * sizeof(uint32_t));
    cpu_name_kernel(builder, "%s_%s", scatters ? "scatter" : "gather", values->dims[2] == 1 ? "scalar" : "rows");
    cpu_add_job(builder, (cpu_job){scatters ? scatter : gather, job, scatters ? indices->dims[0] : view_count(indices),
                                   .cycles = (double)view_count(indices) * (4 + (double)job->row_bytes / 16)});
}
