#include "backends/cpu/bands/bands.h"

#include <string.h>

#include "backends/cpu/runtime/program.h"
#include "base/numbers.h"
#include "os/process.h"

enum { MAX_LINKS = 6 };

typedef struct span {
    int64_t begin, end;
} span;

typedef struct banded_link {
    int step;
    cpu_job job;
    plan_axis height;
    int64_t weight_bytes;
    /* Its output; all but the last link keep theirs at `offset` in cpu_thread.bands. */
    int buffer;
    int64_t row_bytes, offset;
} banded_link;

typedef struct chain {
    banded_link links[MAX_LINKS];
    int count;
    int64_t images, band_rows;
} chain;

/* At the start of cpu_thread.bands. Rows are counted through all images. */
typedef struct held_rows {
    uint64_t job_serial;
    span rows[MAX_LINKS];
} held_rows;

static int64_t rows_under(const plan_axis *axis, int64_t rows) {
    return (rows - 1) * axis->stride + (int64_t)(axis->kernel - 1) * axis->dilation + 1;
}

static span input_rows(const plan_axis *axis, span output) {
    int64_t top = output.begin * axis->stride - axis->pad, begin = clamp64(top, 0, axis->input);
    if (output.begin == output.end)
        return (span){begin, begin};
    return (span){begin, clamp64(top + rows_under(axis, output.end - output.begin), begin, axis->input)};
}

static void run_link(const chain *c, const banded_link *link, const cpu_thread *thread, span rows) {
    double start = thread->seconds ? os_seconds() : 0;
    if (rows.begin < rows.end)
        link->job.run_rows(link->job.state, thread, rows.begin, rows.end);
    if (thread->seconds) {
        /* The executor charges the whole job to the last step. */
        double seconds = os_seconds() - start;
        thread->seconds[link->step] += seconds;
        thread->seconds[c->links[c->count - 1].step] -= seconds;
    }
}

/* Slides the link's band on to `wanted`, and returns the rows that it still lacks. */
static span slide(const banded_link *link, const cpu_thread *thread, span *held, span wanted) {
    uint8_t *band = (uint8_t *)thread->bands + link->offset;
    int64_t kept = wanted.begin < held->begin ? 0 : max64(min64(held->end, wanted.end) - wanted.begin, 0);
    if (kept)
        memmove(band, band + (wanted.begin - held->begin) * link->row_bytes, (size_t)(kept * link->row_bytes));
    *held = wanted;
    thread->buffers[link->buffer] = band - wanted.begin * link->row_bytes;
    return (span){wanted.begin + kept, wanted.end};
}

static void run_band(const chain *c, const cpu_thread *thread, int64_t image, span rows) {
    held_rows *held = thread->bands;
    span wanted[MAX_LINKS];
    for (int i = c->count - 1; i >= 0; i--) {
        int64_t first = image * c->links[i].height.output;
        wanted[i] = (span){first + rows.begin, first + rows.end};
        rows = input_rows(&c->links[i].height, rows);
    }
    int last = c->count - 1;
    for (int i = 0; i < last; i++) {
        span lacking = slide(&c->links[i], thread, &held->rows[i], wanted[i]);
        run_link(c, &c->links[i], thread, lacking);
    }
    run_link(c, &c->links[last], thread, wanted[last]);
}

static void run_chain(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const chain *c = state;
    held_rows *held = thread->bands;
    if (held->job_serial != thread->job_serial)
        *held = (held_rows){.job_serial = thread->job_serial};
    int64_t height = c->links[c->count - 1].height.output;
    while (begin < end) {
        int64_t y = begin % height, left = min64(end - begin, height - y);
        int64_t rows = ceil_div(left, ceil_div(left, c->band_rows));
        run_band(c, thread, begin / height, (span){y, y + rows});
        begin += rows;
    }
}

/* False if the step cannot be a link. */
static bool read_link(const cpu_builder *builder, int index, banded_link *link) {
    const cpu_step *work = &builder->program->steps[index];
    const plan_step *step = &builder->plan->steps.at[index];
    if (work->end_job != work->first_job + 1 || !builder->program->jobs.at[work->first_job].run_rows ||
        step->kind == STEP_RESIZE ||
        (step->kind == STEP_CONVOLUTION && step->contraction.input.dims[1] * step->output.dims[1] != 1))
        return false;
    const plan_view *written = step->expression ? &step->expression->output : &step->output;
    const plan_view *weights = step->kind == STEP_POOL ? NULL : &step->contraction.weights;
    int rank = step->output.rank;
    const int64_t *dims = step->output.dims;
    if (dims[0] > 1 && dims[rank - 3] * dims[rank - 2] < MIN_BANDED_IMAGE_PIXELS)
        return false;
    *link = (banded_link){
        .step = index,
        .job = builder->program->jobs.at[work->first_job],
        .height = weights ? step->contraction.height : step->pool.height,
        .weight_bytes = weights ? view_count(weights) * (int64_t)tosart_type_size(weights->type) : 0,
        .buffer = written->buffer,
        .row_bytes = dims[rank - 2] * dims[rank - 1] * (int64_t)tosart_type_size(written->type),
    };
    return true;
}

typedef struct use_count {
    int buffer, uses;
} use_count;

static void count_use(void *user, const plan_view *view, bool written) {
    (void)written;
    use_count *count = user;
    count->uses += view->buffer == count->buffer;
}

/* Whether the link's output is a buffer of its own, which only the next step reads: row for row, as its input. */
static bool feeds_only_next(const plan *planned, const banded_link *link, int64_t images) {
    const plan_step *step = &planned->steps.at[link->step], *next = step + 1;
    const plan_buffer *buffer = &planned->buffers.at[link->buffer];
    const plan_view *written = step->expression ? &step->expression->output : &step->output;
    const plan_view *input = next->kind == STEP_POOL ? &next->pool.input : &next->contraction.input;
    use_count count = {link->buffer, 0};
    plan_visit_views(step, count_use, &count);
    plan_visit_views(next, count_use, &count);
    if (buffer->first_step != link->step || buffer->last_step != link->step + 1 || count.uses != 2 ||
        input->buffer != link->buffer || written->offset || !view_is_dense(written))
        return false;
    int64_t row = link->row_bytes / (int64_t)tosart_type_size(input->type), last = input->offset;
    for (int axis = input->rank - 2; axis < input->rank; axis++) {
        if (input->strides[axis] < 0)
            return false;
        last += (input->dims[axis] - 1) * input->strides[axis];
    }
    return last < row && input->strides[input->rank - 3] == row && input->dims[0] == images &&
           (images == 1 || input->strides[0] == row * link->height.output);
}

/* Places the bands that `rows` of the last link need, and returns their size. */
static int64_t place_bands(chain *c, int64_t rows) {
    int64_t bytes = round_up(sizeof(held_rows), CACHE_LINE);
    for (int i = c->count - 2; i >= 0; i--) {
        rows = min64(rows_under(&c->links[i + 1].height, rows), c->links[i].height.output);
        c->links[i].offset = bytes;
        bytes += round_up(rows * c->links[i].row_bytes + BUFFER_SLACK, CACHE_LINE);
    }
    return bytes;
}

/* A thread that starts in the middle computes again the rows that its neighbour's windows share. In return it neither
 * waits between steps nor takes those rows from another cache. */
static bool repays_shared_rows(const chain *c, int threads) {
    double gain = 0, sides = threads > 2 ? 1 : 0.5;
    int64_t shared_rows = 0, rows = c->images * c->links[c->count - 1].height.output;
    /* Whole rows may not divide evenly. */
    double allowance = BAND_WASTED_SHARE - ((double)round_up(rows, threads) / (double)rows - 1);
    for (const banded_link *link = c->links + c->count - 1; link >= c->links; link--) {
        double row_cycles = link->job.cycles / (double)(c->images * link->height.output);
        gain += link->job.cycles / threads * allowance - sides * (double)shared_rows * row_cycles;
        if (link == c->links)
            break;
        int64_t crossing = clamp64(rows_under(&link->height, 0), 0, link->height.input) * link[-1].row_bytes;
        gain += BARRIER_CYCLES + CYCLES_PER_CROSSING_BYTE * sides * (double)crossing;
        shared_rows = clamp64(rows_under(&link->height, shared_rows), 0, link->height.input);
    }
    return gain >= 0;
}

/* Chooses a thread's whole share, or else the tallest band that fits the cache beside the weights. False if the chain
 * would not pay. */
static bool choose_band(const cpu_builder *builder, chain *c) {
    int64_t room = l2_eighths(builder->target, BAND_EIGHTHS), height = c->links[c->count - 1].height.output;
    int threads = builder->threads;
    if (threads > 1 && (c->images * height < 2 * (int64_t)threads || !repays_shared_rows(c, threads)))
        return false;
    c->band_rows = min64(ceil_div(c->images * height, threads), height);
    if (place_bands(c, c->band_rows) <= room)
        return true;
    for (int i = 0; i < c->count; i++)
        room -= c->links[i].weight_bytes;
    c->band_rows = 0;
    for (int64_t more = INT64_C(1) << 30; more; more /= 2)
        if (c->band_rows + more <= height && place_bands(c, c->band_rows + more) <= room)
            c->band_rows += more;
    return c->band_rows > 0;
}

static bool try_to_extend(const cpu_builder *builder, chain *c) {
    const banded_link *last = &c->links[c->count - 1];
    chain longer = *c;
    bool large = c->images * last->height.output * last->row_bytes >= l2_eighths(builder->target, UNBANDED_EIGHTHS);
    /* A longer chain has shorter bands, which slide more often, so it ends where little has to be stored. */
    bool bottleneck =
        builder->threads == 1 && c->count > 1 && 2 * last->row_bytes <= last[-1].row_bytes && last->height.kernel == 1;
    bool may_gain = (large || builder->threads > 1) && !bottleneck;
    if (!may_gain || c->count == MAX_LINKS || last->step + 1 == builder->plan->steps.count)
        return false;
    if (!read_link(builder, last->step + 1, &longer.links[longer.count++]))
        return false;
    if (!feeds_only_next(builder->plan, last, c->images) || !choose_band(builder, &longer))
        return false;
    *c = longer;
    return true;
}

typedef struct stretch {
    plan *planned;
    int first, last;
} stretch;

static void keep_throughout(void *user, const plan_view *view, bool written) {
    (void)written;
    const stretch *steps = user;
    plan_buffer *buffer = &steps->planned->buffers.at[view->buffer];
    buffer->first_step = (int)min64(buffer->first_step, steps->first);
    buffer->last_step = (int)max64(buffer->last_step, steps->last);
}

static void install(cpu_builder *builder, chain *c) {
    cpu_program *program = builder->program;
    const banded_link *last = &c->links[c->count - 1];
    program->band_bytes = (size_t)max64((int64_t)program->band_bytes, place_bands(c, c->band_rows));
    cpu_job job = {run_chain, arena_copy(builder->memory, c, sizeof *c), c->images * last->height.output, 0, NULL};
    for (const banded_link *link = c->links; link <= last; link++) {
        cpu_step *work = &program->steps[link->step];
        work->kernel = arena_printf(builder->memory, "%s in bands", work->kernel);
        job.cycles += link->job.cycles;
        plan_visit_views(&program->plan->steps.at[link->step], keep_throughout,
                         &(stretch){program->plan, c->links[0].step, last->step});
    }
    for (const banded_link *link = c->links; link < last; link++) {
        cpu_step *work = &program->steps[link->step];
        work->is_in_bands = true;
        work->unbanded = link->job;
        work->end_job = work->first_job;
        plan_keep_out_of_arena(program->plan, link->buffer);
    }
    program->jobs.at[program->steps[last->step].first_job] = job;
}

void cpu_form_bands(cpu_builder *builder) {
    for (int s = 0; s < builder->plan->steps.count; s++) {
        chain c = {.count = 1};
        if (!read_link(builder, s, c.links))
            continue;
        c.images = builder->plan->steps.at[s].output.dims[0];
        while (try_to_extend(builder, &c))
            s++;
        if (c.count > 1)
            install(builder, &c);
    }
}
