/* An expression on its own. */
#include "backends/cpu/expression/expression_code.h"
#include "backends/cpu/runtime/program.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/tuning.h"
#include "base/numbers.h"

typedef struct map_job {
    const cpu_expression *code;
    int64_t columns, pieces; /* of each row */
} map_job;

static void run_map(const void *state, const cpu_thread *thread, int64_t begin, int64_t end) {
    const map_job *job = state;
    if (job->pieces == 1) {
        cpu_expression_run(job->code, thread, &(cpu_tile){.row = begin, .rows = end - begin, .columns = job->columns});
        return;
    }
    while (begin < end) {
        int64_t first = begin % job->pieces, count = min64(job->pieces - first, end - begin);
        int64_t columns = min64(count * MAP_ITEM_COLUMNS, job->columns - first * MAP_ITEM_COLUMNS);
        cpu_expression_run(job->code, thread,
                           &(cpu_tile){begin / job->pieces, 1, first * MAP_ITEM_COLUMNS, .columns = columns});
        begin += count;
    }
}

static bool reads_only_where_it_writes(const plan_expression *expression, int buffer) {
    for (int i = 0; i < expression->values.count; i++) {
        const plan_view *view = expression->values.at[i].view;
        if (!view || view->buffer != buffer)
            continue;
        plan_view same = *view;
        same.buffer = expression->output.buffer;
        same.type = expression->output.type;
        if (!view_equal(&same, &expression->output) || tosart_type_size(view->type) != tosart_type_size(same.type))
            return false;
    }
    return true;
}

/* A result is stored after every read of its own position, so it can replace an operand that is still in the cache.
 * Rows must be whole vectors, or a thread would read past the end of one into what another is writing. */
static void offer_to_overwrite(plan *planned, const plan_step *step) {
    const plan_expression *expression = step->expression;
    const plan_view *output = &expression->output;
    plan_buffer *result = &planned->buffers.at[output->buffer];
    int index = (int)(step - planned->steps.at);
    if (result->first_step != index || !view_is_dense(output) ||
        (output->rank > 1 && output->dims[output->rank - 1] * (int64_t)tosart_type_size(output->type) % CACHE_LINE))
        return;
    for (int i = 0; i < expression->values.count && !result->overwrites; i++) {
        const plan_view *view = expression->values.at[i].view;
        plan_buffer *operand = view ? &planned->buffers.at[view->buffer] : NULL;
        if (operand && operand->kind == BUFFER_ARENA && operand->last_step == index &&
            operand->bytes == result->bytes && reads_only_where_it_writes(expression, view->buffer))
            result->overwrites = operand;
    }
}

void cpu_build_map(cpu_builder *builder, const plan_step *step) {
    const plan_view *domain = &step->expression->output;
    bool whole_rows = step->expression->has_reductions;
    int64_t columns = domain->dims[domain->rank - 1], count = view_count(domain);
    map_job *job = NEW(builder->memory, map_job);
    *job = (map_job){cpu_expression_compile(builder, step->expression), columns,
                     whole_rows ? 1 : ceil_div(columns, MAP_ITEM_COLUMNS)};
    offer_to_overwrite(builder->program->plan, step);
    bool is_short = 4 * columns <= job->code->lanes && count > columns;
    cpu_name_kernel(builder, "%s%s",
                    is_short     ? "map_short_rows"
                    : whole_rows ? "map_rows"
                                 : "map",
                    job->code->has_scalar_moves ? "_scalar_moves" : "");
    cpu_add_job(builder,
                (cpu_job){run_map, job, count / columns * job->pieces, .cycles = job->code->cycles * (double)count});
}
