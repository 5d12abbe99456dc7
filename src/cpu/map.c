/* An expression on its own. */
#include "base/numbers.h"
#include "cpu/expression_code.h"

/* Long rows are shared among threads in pieces of so many columns. */
enum { PIECE = 2048 };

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
        int64_t columns = min64(count * PIECE, job->columns - first * PIECE);
        cpu_expression_run(job->code, thread, &(cpu_tile){begin / job->pieces, 1, first * PIECE, .columns = columns});
        begin += count;
    }
}

void cpu_build_map(cpu_builder *builder, const plan_step *step) {
    const plan_view *domain = &step->expression->output;
    bool whole_rows = step->expression->has_reductions;
    int64_t columns = domain->dims[domain->rank - 1], count = view_count(domain);
    map_job *job = NEW(builder->memory, map_job);
    *job = (map_job){cpu_expression_compile(builder, step->expression), columns,
                     whole_rows ? 1 : ceil_div(columns, PIECE)};
    cpu_name_kernel(builder, "%s%s", whole_rows ? "map_rows" : "map",
                    job->code->has_scalar_moves ? "_scalar_moves" : "");
    cpu_add_job(builder,
                (cpu_job){run_map, job, count / columns * job->pieces, .cycles = job->code->cycles * (double)count});
}
