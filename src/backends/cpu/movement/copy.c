/* A copy between two views: planes of rows and columns, chosen so that a vector kernel fits them. */
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/tuning.h"
#include "base/numbers.h"

typedef struct copy_axis {
    int64_t count, from, to; /* strides, in bytes */
} copy_axis;

typedef struct copy_job {
    copy_kernel *kernel;
    copy_plane plane;
    cpu_address from, to;
    int64_t rows, columns;
    int64_t tile_bytes, tile_rows, tile_columns; /* an item is a tile, of at most about so many bytes */
    /* Outermost first. The last two count the tiles of a plane. */
    copy_axis axes[VIEW_MAX_RANK + 2];
    int rank;
} copy_job;

static void run_copy(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const copy_job *job = state;
    const uint8_t *from = cpu_resolve(thread, job->from);
    uint8_t *to = cpu_resolve(thread, job->to);
    int64_t indices[VIEW_MAX_RANK + 2] = {0}, rest = begin;
    for (int axis = job->rank - 1; rest; axis--) {
        indices[axis] = rest % job->axes[axis].count;
        rest /= job->axes[axis].count;
    }
    for (int64_t item = begin; item < end; item++) {
        int64_t source = 0, target = 0;
        for (int axis = 0; axis < job->rank; axis++) {
            source += indices[axis] * job->axes[axis].from;
            target += indices[axis] * job->axes[axis].to;
        }
        job->kernel(&job->plane, from + source, to + target,
                    min64(job->tile_rows, job->rows - indices[job->rank - 2] * job->tile_rows),
                    min64(job->tile_columns, job->columns - indices[job->rank - 1] * job->tile_columns));
        for (int axis = job->rank - 1; axis >= 0 && ++indices[axis] == job->axes[axis].count; axis--)
            indices[axis] = 0;
    }
}

/* Streaming models copy their small states on every run, so a copy of one tile has nothing to set up. */
static void run_one_tile(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    const copy_job *job = state;
    job->kernel(&job->plane, cpu_resolve(thread, job->from), cpu_resolve(thread, job->to), job->rows, job->columns);
}

static int by_target_stride(const void *a, const void *b) {
    int64_t first = llabs(((const copy_axis *)a)->to), second = llabs(((const copy_axis *)b)->to);
    return (first < second) - (first > second);
}

/* Lists the axes in the order of the target's memory, joined where both sides allow. */
static void order_axes(copy_job *job, const plan_view *from, const plan_view *to, int64_t size) {
    copy_axis all[VIEW_MAX_RANK];
    for (int axis = 0; axis < to->rank; axis++)
        all[axis] = (copy_axis){to->dims[axis], from->strides[axis] * size, to->strides[axis] * size};
    qsort(all, (size_t)to->rank, sizeof *all, by_target_stride);
    for (const copy_axis *next = all; next != all + to->rank; next++) {
        if (next->count == 1)
            continue;
        const copy_axis *outer = job->rank ? &job->axes[job->rank - 1] : NULL;
        bool joins = outer && outer->from == next->count * next->from && outer->to == next->count * next->to;
        int64_t count = joins ? outer->count * next->count : next->count;
        if (!joins)
            job->rank++;
        job->axes[job->rank - 1] = (copy_axis){count, next->from, next->to};
    }
}

static copy_axis take_axis(copy_job *job, int axis, int64_t size) {
    if (axis < 0)
        return (copy_axis){1, size, size};
    copy_axis taken = job->axes[axis];
    for (job->rank--; axis < job->rank; axis++)
        job->axes[axis] = job->axes[axis + 1];
    return taken;
}

static void choose_picks(copy_plane *plane, bool weaving, int count) {
    const int size = (int)plane->size;
    memset(plane->picks, UINT8_MAX, sizeof plane->picks);
    for (int strand = 0; strand < count; strand++) {
        for (int byte = 0; byte < WOVEN_BYTES; byte++) {
            int woven = (byte & -size) * count + strand * size + (byte & (size - 1));
            if (weaving)
                plane->picks[woven / WOVEN_BYTES][strand][woven % WOVEN_BYTES] = (uint8_t)byte;
            else
                plane->picks[strand][woven / WOVEN_BYTES][byte] = (uint8_t)(woven % WOVEN_BYTES);
        }
    }
}

static void set_plane(copy_job *job, copy_kernel *kernel, int row_axis, copy_axis columns, int64_t size) {
    copy_axis rows = take_axis(job, row_axis, size);
    job->kernel = kernel;
    job->plane = (copy_plane){size, rows.from, columns.from, rows.to, .to_column = columns.to};
    job->rows = rows.count;
    job->columns = columns.count;
    job->tile_columns = min64(columns.count, job->tile_bytes / size);
    job->tile_rows = job->tile_bytes / size / job->tile_columns;
}

/* NULL if no vector kernel suits `columns` with the axis along which the source's elements adjoin. */
static const char *choose_transposition(copy_job *job, const copy_kernels *kernels, copy_axis columns, int64_t size) {
    int across = job->rank - 1;
    while (across >= 0 && job->axes[across].from != size)
        across--;
    if (across < 0)
        return NULL;
    const copy_axis rows = job->axes[across];
    if (columns.count <= MAX_WOVEN && rows.to == columns.count * size && columns.count * size != WOVEN_BYTES &&
        rows.count * size >= WOVEN_BYTES) {
        set_plane(job, kernels->weave, across, columns, size);
        choose_picks(&job->plane, true, (int)columns.count);
        return "weave";
    }
    bool is_short = columns.count * size < WOVEN_BYTES;
    if (is_short && (rows.to != columns.count * size || rows.count * size < WOVEN_BYTES))
        return NULL;
    if (!is_short && rows.count <= MAX_WOVEN && columns.from == rows.count * size) {
        set_plane(job, kernels->unweave, across, columns, size);
        choose_picks(&job->plane, false, (int)rows.count);
        job->tile_rows = rows.count;
        return "unweave";
    }
    set_plane(job, kernels->transpose, across, columns, size);
    job->tile_rows = TRANSPOSE_TILE_SIDE_BYTES / size;
    job->tile_columns = ceil_div(columns.count, ceil_div(columns.count, TRANSPOSE_TILE_SIDE_BYTES / size));
    job->tile_columns = round_up(job->tile_columns, CACHE_LINE / size);
    return "transpose";
}

/* Fills in how `pack` makes one group of the target, with as many rows as lie close enough. False if not even two
 * elements do. */
static bool choose_packing(copy_plane *plane, int64_t columns) {
    const int64_t size = plane->size, across = (columns - 1) * plane->from_column;
    int64_t rows = WOVEN_BYTES / plane->to_row, span = 0;
    for (; rows > 0; rows--)
        if ((span = llabs((rows - 1) * plane->from_row) + llabs(across) + size) <= MAX_WOVEN * WOVEN_BYTES)
            break;
    if (rows * columns < 2)
        return false;
    plane->packed_rows = (int)rows;
    plane->source_groups = (int)ceil_div(span, WOVEN_BYTES);
    plane->source_start = min64((rows - 1) * plane->from_row, 0) + min64(across, 0);
    memset(plane->picks, UINT8_MAX, sizeof plane->picks);
    for (int64_t byte = 0; byte < rows * plane->to_row; byte++) {
        int64_t row = byte / plane->to_row, column = byte % plane->to_row / size;
        int64_t source = row * plane->from_row + column * plane->from_column + byte % size - plane->source_start;
        plane->picks[0][source / WOVEN_BYTES][byte] = (uint8_t)(source % WOVEN_BYTES);
    }
    return true;
}

/* For a reversed or strided last axis, and for rows shorter than a group. `columns` adjoin in the target. */
static bool try_to_pack(copy_job *job, const copy_kernels *kernels, copy_axis columns, int64_t size) {
    copy_job packing = *job;
    if (columns.count * size >= WOVEN_BYTES) {
        /* Each element of a long row counts as a row. */
        packing.axes[packing.rank++] = columns;
        columns = (copy_axis){1, size, size};
    }
    if (!packing.rank)
        return false;
    const copy_axis rows = packing.axes[packing.rank - 1];
    bool has_tiny_planes = packing.rank > 1 && rows.count * columns.count < MIN_PACKED_PLANE_ELEMENTS;
    if (rows.to != columns.count * size || rows.count * rows.to < WOVEN_BYTES || has_tiny_planes)
        return false;
    set_plane(&packing, kernels->pack, packing.rank - 1, columns, size);
    if (!choose_packing(&packing.plane, columns.count))
        return false;
    *job = packing;
    return true;
}

/* The innermost axis that is long enough to repay a call, or else the longest. */
static int long_axis(const copy_job *job) {
    enum { LONG_ENOUGH = 32 };
    int best = job->rank - 1;
    for (int axis = best - 1; axis >= 0 && job->axes[best].count < LONG_ENOUGH; axis--)
        best = job->axes[axis].count > job->axes[best].count ? axis : best;
    return best;
}

/* Picks the plane and its kernel, and returns the kernel's name. */
static const char *choose_kernel(copy_job *job, const copy_kernels *kernels, int64_t size) {
    copy_axis columns = take_axis(job, job->rank - 1, size);
    /* A few adjacent elements move as one. */
    int64_t run = columns.count * size;
    if (job->rank && columns.from == size && columns.to == size && (run == 2 || run == 4 || run == 8))
        columns = take_axis(job, job->rank - 1, size = run);
    bool is_short = columns.count * size < WOVEN_BYTES, is_plain = columns.from == size || !columns.from;
    if (columns.to == size && is_plain) {
        if (is_short && try_to_pack(job, kernels, columns, size))
            return "pack";
        set_plane(job, columns.from ? kernels->rows : kernels->fill, job->rank - 1, columns, size);
        return columns.from ? "copy" : "fill";
    }
    if (columns.to == size) {
        const char *name = choose_transposition(job, kernels, columns, size);
        if (name)
            return name;
        if (try_to_pack(job, kernels, columns, size))
            return "pack";
    }
    set_plane(job, kernels->strided, long_axis(job), columns, size);
    return "copy_scalar";
}

void cpu_build_copy(cpu_builder *builder, const plan_step *step) {
    const copy_kernels *kernels = builder->target->kernels.copies;
    int64_t size = (int64_t)tosart_type_size(step->output.type), items = 1;
    copy_job *job = NEW(builder->memory, copy_job);
    job->tile_bytes = l1_eighths(builder->target, COPY_TILE_EIGHTHS);
    order_axes(job, &step->source, &step->output, size);
    cpu_name_kernel(builder, "%s", choose_kernel(job, kernels, size));
    job->from = cpu_locate(builder, &step->source);
    job->to = cpu_locate(builder, &step->output);
    const copy_plane *p = &job->plane;
    job->axes[job->rank++] =
        (copy_axis){ceil_div(job->rows, job->tile_rows), job->tile_rows * p->from_row, job->tile_rows * p->to_row};
    job->axes[job->rank++] = (copy_axis){ceil_div(job->columns, job->tile_columns), job->tile_columns * p->from_column,
                                         job->tile_columns * p->to_column};
    for (int axis = 0; axis < job->rank; axis++)
        items *= job->axes[axis].count;
    double bytes_per_cycle = job->kernel == kernels->strided ? (double)p->size : 16;
    cpu_add_job(builder, (cpu_job){items == 1 ? run_one_tile : run_copy, job, items,
                                   .cycles = (double)(view_count(&step->output) * size) / bytes_per_cycle});
}
