#include "kernels/guarded_run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/cpu/runtime/program.h"
#include "base/numbers.h"

enum { FILLER = 0xff }; /* a NaN in every float type, so that using what was over-read shows */

typedef struct guarded {
    uint8_t *mapping, *data;
    size_t mapped, bytes;
} guarded;

static guarded map_guarded(size_t bytes, bool against_end) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), readable = (size_t)round_up((int64_t)bytes + BUFFER_SLACK, CACHE_LINE);
    size_t inner = (size_t)round_up((int64_t)readable, (int64_t)page);
    uint8_t *mapping = mmap(NULL, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping + page, inner, PROT_READ | PROT_WRITE))
        abort();
    memset(mapping + page, FILLER, inner);
    return (guarded){mapping, mapping + page + (against_end ? inner - readable : 0), inner + 2 * page, bytes};
}

/* Returns whether the slack was left alone. */
static bool unmap_guarded(guarded area) {
    bool intact = true;
    for (int i = 0; i < BUFFER_SLACK; i++)
        intact &= area.data[area.bytes + (size_t)i] == FILLER;
    munmap(area.mapping, area.mapped);
    return intact;
}

static void run_in_pieces(cpu_job_function *run, const void *state, const cpu_thread *thread, int64_t items,
                          random_source *random) {
    int64_t cut = random_between(random, 0, items), second_cut = random_between(random, cut, items);
    const int64_t pieces[3][2] = {{cut, second_cut}, {second_cut, items}, {0, cut}};
    for (int i = 0; i < 3; i++)
        if (pieces[i][0] < pieces[i][1])
            run(state, thread, pieces[i][0], pieces[i][1]);
}

static const char *run_steps(const cpu_program *program, cpu_thread *thread, random_source *random) {
    for (int s = 0; s < program->plan->steps.count; s++) {
        const plan_step *step = &program->plan->steps.at[s];
        if (step->kind == STEP_REFERENCE && program->steps[s].first_job == program->steps[s].end_job)
            return "a step was left to the reference interpreter";
        for (int j = program->steps[s].first_job; j < program->steps[s].end_job; j++) {
            const cpu_job *job = &program->jobs.at[j];
            thread->job_serial++;
            int64_t rows = step->output.dims[0] * step->output.dims[step->output.rank < 3 ? 0 : step->output.rank - 3];
            if (job->run_rows && (step->output.rank == 4 || step->output.dims[1] == 1) && random_between(random, 0, 1))
                run_in_pieces(job->run_rows, job->state, thread, rows, random);
            else
                run_in_pieces(job->run, job->state, thread, job->items, random);
        }
    }
    return NULL;
}

const char *guarded_run(const tosart_program *prepared, random_source *random, void *const *inputs,
                        void *const *outputs) {
    const cpu_program *program = prepared->prepared.state;
    const plan *planned = program->plan;
    int count = planned->buffers.count;
    bool against_end = random_between(random, 0, 3);
    arena memory = {0};
    guarded *areas = NEW_ARRAY(&memory, guarded, count + 4);
    uint8_t **addresses = NEW_ARRAY(&memory, uint8_t *, count);
    for (int b = 0; b < count; b++) {
        const plan_buffer *buffer = &planned->buffers.at[b];
        areas[b] = map_guarded(buffer->bytes, against_end);
        addresses[b] = areas[b].data;
        if (buffer->kind == BUFFER_CONSTANT)
            memcpy(addresses[b], buffer->tensor->data, buffer->bytes);
    }
    areas[count] = map_guarded(program->shared_bytes, against_end);
    areas[count + 1] = map_guarded(program->scratch_bytes, against_end);
    areas[count + 2] = map_guarded(program->expression_bytes, against_end);
    areas[count + 3] = map_guarded(program->band_bytes, against_end);
    for (int i = 0; i < planned->graph->main->inputs.count; i++)
        memcpy(addresses[planned->inputs[i].buffer], inputs[i], areas[planned->inputs[i].buffer].bytes);
    plan_fault fault = {0};
    cpu_thread thread = {.buffers = addresses,
                         .fault = &fault,
                         .shared = areas[count].data,
                         .scratch = areas[count + 1].data,
                         .expression_scratch = areas[count + 2].data,
                         .bands = areas[count + 3].data};
    const char *problem = run_steps(program, &thread, random);
    if (fault.check)
        problem = "a check failed that should have passed";
    for (int i = 0; i < planned->graph->main->outputs.count; i++) {
        const plan_view *view = &planned->outputs[i];
        int64_t size = (int64_t)tosart_type_size(view->type);
        memcpy(outputs[i], addresses[view->buffer] + view->offset * size, (size_t)(view_count(view) * size));
    }
    for (int b = 0; b < count + 4; b++)
        if (!unmap_guarded(areas[b]))
            problem = b < count ? "wrote past the end of a tensor" : "wrote past the end of its scratch memory";
    arena_release(&memory);
    return problem;
}
