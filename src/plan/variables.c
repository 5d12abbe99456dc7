/* A read of a variable is planned as a copy, and a write as a copy back. Where no step could tell, the steps between
 * use the variable's own buffer instead, so a cache that a SCATTER updates is never copied. */
#include "base/numbers.h"
#include "plan/planner.h"

typedef struct buffer_use {
    int step;
    bool written;
} buffer_use;

typedef struct buffer_state {
    LIST(buffer_use) uses; /* in order */
    bool is_variable;
    int merged_into;    /* itself, or a variable's buffer */
    int readable_until; /* of a variable: the last step that reads a merged copy, which nothing may change before */
} buffer_state;

typedef struct merger {
    planner *p;
    buffer_state *buffers;
    int step;
    int *stretches; /* by step: equal for steps between which no jump leaves or lands */
} merger;

static void note_use(void *user, const plan_view *view, bool written) {
    merger *m = user;
    PUSH(m->p->scratch, m->buffers[view->buffer].uses, (buffer_use){m->step, written});
}

static void find_uses(merger *m) {
    const plan *planned = m->p->plan;
    for (m->step = 0; m->step < planned->steps.count; m->step++) {
        const plan_step *step = &planned->steps.at[m->step];
        plan_visit_views(step, note_use, m);
        if (step->kind == STEP_JUMP) {
            m->stretches[m->step + 1] = 1;
            m->stretches[step->jump.target] = 1;
        }
    }
    for (int s = 0; s < planned->steps.count; s++)
        m->stretches[s + 1] += m->stretches[s];
    for (int i = 0; i < planned->graph->main->outputs.count; i++)
        note_use(m, &planned->outputs[i], false);
}

static bool is_whole(const plan *planned, const plan_view *view) {
    size_t bytes = (size_t)view_count(view) * tosart_type_size(view->type);
    return view_is_dense(view) && bytes == planned->buffers.at[view->buffer].bytes;
}

static bool copies_whole(const plan *planned, const plan_step *step) {
    return step->kind == STEP_COPY && is_whole(planned, &step->source) && is_whole(planned, &step->output);
}

/* The first step after `step` that uses the buffer, or with `only_writes` that writes it; else INT32_MAX. */
static int next_use(const buffer_state *buffer, int step, bool only_writes) {
    int low = 0, high = buffer->uses.count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (buffer->uses.at[middle].step <= step)
            low = middle + 1;
        else
            high = middle;
    }
    while (low < buffer->uses.count && only_writes && !buffer->uses.at[low].written)
        low++;
    return low < buffer->uses.count ? buffer->uses.at[low].step : INT32_MAX;
}

/* Whether the copy that step `read` makes of a variable can be the variable itself. */
static bool can_merge(const merger *m, int read) {
    const plan *planned = m->p->plan;
    const plan_step *step = &planned->steps.at[read];
    const buffer_state *variable = &m->buffers[step->source.buffer], *copy = &m->buffers[step->output.buffer];
    int last = copy->uses.at[copy->uses.count - 1].step;
    if (copy->is_variable || copy->uses.at[0].step != read || m->stretches[last] != m->stretches[read])
        return false;
    if (next_use(copy, read, true) == INT32_MAX)
        return next_use(variable, read, true) > last;
    /* A copy that changes must be written back before anything else sees the variable, and then stay as it is. */
    int write = next_use(variable, read, false);
    if (variable->readable_until > read || write > last || !copies_whole(planned, &planned->steps.at[write]) ||
        planned->steps.at[write].source.buffer != step->output.buffer)
        return false;
    return next_use(copy, write, true) == INT32_MAX && next_use(variable, write, true) > last;
}

static void rename_buffer(void *user, const plan_view *view, bool written) {
    (void)written;
    const merger *m = user;
    ((plan_view *)view)->buffer = m->buffers[view->buffer].merged_into;
}

/* Renames the merged buffers, and drops the copies that are left with nothing to do. */
static void rewrite_steps(merger *m) {
    plan *planned = m->p->plan;
    int *new_index = NEW_ARRAY(m->p->scratch, int, planned->steps.count + 1), kept = 0;
    for (int s = 0; s < planned->steps.count; s++) {
        plan_step *step = &planned->steps.at[s];
        plan_visit_views(step, rename_buffer, m);
        rename_buffer(m, &step->output, true);
        rename_buffer(m, &step->result, false);
        if (!copies_whole(planned, step) || step->source.buffer != step->output.buffer)
            planned->steps.at[kept++] = *step;
        new_index[s + 1] = kept;
    }
    planned->steps.count = kept;
    for (plan_step *step = planned->steps.at; step < planned->steps.at + kept; step++)
        if (step->kind == STEP_JUMP)
            step->jump.target = new_index[step->jump.target];
    for (int i = 0; i < planned->graph->main->outputs.count; i++)
        rename_buffer(m, &planned->outputs[i], false);
}

void merge_variable_copies(planner *p) {
    const plan *planned = p->plan;
    if (!p->graph->variables.count || !planned->steps.count)
        return;
    merger m = {p, NEW_ARRAY(p->scratch, buffer_state, planned->buffers.count),
                .stretches = NEW_ARRAY(p->scratch, int, planned->steps.count + 1)};
    for (int b = 0; b < planned->buffers.count; b++)
        m.buffers[b].merged_into = b;
    for (int v = 0; v < p->graph->variables.count; v++)
        m.buffers[planned->variables[v].buffer].is_variable = true;
    find_uses(&m);
    for (int s = 0; s < planned->steps.count; s++) {
        const plan_step *step = &planned->steps.at[s];
        if (!copies_whole(planned, step) || !m.buffers[step->source.buffer].is_variable || !can_merge(&m, s))
            continue;
        buffer_state *variable = &m.buffers[step->source.buffer], *copy = &m.buffers[step->output.buffer];
        copy->merged_into = step->source.buffer;
        variable->readable_until = (int)max64(variable->readable_until, copy->uses.at[copy->uses.count - 1].step);
    }
    rewrite_steps(&m);
}
