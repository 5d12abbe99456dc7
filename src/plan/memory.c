/* Lifetimes of buffers, and their places in the arena. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "plan/planner.h"

typedef struct loop {
    int top, end;
} loop;

typedef struct lifetime_finder {
    plan *plan;
    int step;
    LIST(loop) loops; /* round the step, outermost first */
} lifetime_finder;

static void touch(void *user, const plan_view *view, bool written) {
    (void)written;
    const lifetime_finder *finder = user;
    plan_buffer *buffer = &finder->plan->buffers.at[view->buffer];
    buffer->first_step = (int)min64(buffer->first_step, finder->step);
    buffer->last_step = (int)max64(buffer->last_step, finder->step);
    /* What a loop found when it began must last through all its turns. */
    for (int i = 0; i < finder->loops.count; i++)
        if (buffer->first_step < finder->loops.at[i].top)
            buffer->last_step = (int)max64(buffer->last_step, finder->loops.at[i].end);
}

static void touch_all(lifetime_finder *finder, int step, const plan_view *views, int count) {
    finder->step = step;
    for (int i = 0; i < count; i++)
        touch(finder, &views[i], false);
}

void find_lifetimes(planner *p) {
    plan *result = p->plan;
    const ir_graph *graph = p->graph;
    int steps = result->steps.count;
    int *loop_ends = NEW_ARRAY(p->scratch, int, steps + 1);
    for (int s = 0; s < steps; s++)
        if (result->steps.at[s].kind == STEP_JUMP && result->steps.at[s].jump.target <= s)
            loop_ends[result->steps.at[s].jump.target] = s;
    for (int b = 0; b < result->buffers.count; b++) {
        result->buffers.at[b].first_step = INT_MAX;
        result->buffers.at[b].last_step = INT_MIN;
    }
    lifetime_finder finder = {.plan = result};
    touch_all(&finder, -1, result->inputs, graph->main->inputs.count);
    touch_all(&finder, -1, result->variables, graph->variables.count);
    for (finder.step = 0; finder.step < steps; finder.step++) {
        if (loop_ends[finder.step])
            PUSH(p->scratch, finder.loops, (loop){finder.step, loop_ends[finder.step]});
        plan_visit_views(&result->steps.at[finder.step], touch, &finder);
        if (finder.loops.count && finder.loops.at[finder.loops.count - 1].end == finder.step)
            finder.loops.count--;
    }
    touch_all(&finder, steps, result->outputs, graph->main->outputs.count);
    touch_all(&finder, steps, result->variables, graph->variables.count);
}

/* Bounds the time that a very wide graph takes; space freed beyond it stays unused. */
enum { MAX_HOLES = 512 };

typedef struct span {
    size_t start, end;
} span;

typedef struct free_space {
    span holes[MAX_HOLES]; /* in order, and never adjacent */
    int count;
    size_t top;
} free_space;

static void remove_hole(free_space *space, int index) {
    memmove(space->holes + index, space->holes + index + 1, (size_t)(--space->count - index) * sizeof(span));
}

/* The smallest hole that fits; failing that the arena grows, through a hole at its top if there is one. */
static size_t take(free_space *space, size_t bytes) {
    span *best = NULL;
    for (span *hole = space->holes; hole < space->holes + space->count; hole++) {
        bool fits = hole->end - hole->start >= bytes;
        if (best ? fits && hole->end - hole->start < best->end - best->start : fits || hole->end == space->top)
            best = hole;
    }
    size_t start = best ? best->start : space->top;
    /* Saturates, so that an absurd total is refused when the arena is allocated. */
    space->top = (size_t)clamp64((int64_t)(start + bytes), (int64_t)space->top, INT64_MAX / 4);
    if (best && (best->start += bytes) >= best->end)
        remove_hole(space, (int)(best - space->holes));
    return start;
}

static void give_back(free_space *space, span freed) {
    int index = 0;
    while (index < space->count && space->holes[index].start < freed.start)
        index++;
    if (index < space->count && space->holes[index].start == freed.end) {
        freed.end = space->holes[index].end;
        remove_hole(space, index);
    }
    if (index && space->holes[index - 1].end == freed.start) {
        space->holes[index - 1].end = freed.end;
    } else if (space->count < MAX_HOLES) {
        memmove(space->holes + index + 1, space->holes + index, (size_t)(space->count++ - index) * sizeof(span));
        space->holes[index] = freed;
    }
}

/* Twice the step, plus 1 for the end of a lifetime. */
typedef struct event {
    int64_t time;
    plan_buffer *buffer;
} event;

static int compare_events(const void *left, const void *right) {
    const event *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->buffer > b->buffer) - (a->buffer < b->buffer);
}

static size_t padded_bytes(const plan_buffer *buffer) {
    return (size_t)round_up(min64((int64_t)buffer->bytes, INT64_MAX / 4) + BUFFER_SLACK, CACHE_LINE);
}

static bool inherits(const plan_buffer *buffer) {
    const plan_buffer *old = buffer->overwrites;
    return old && old->kind == BUFFER_ARENA && old->first_step < old->last_step && old->last_step == buffer->first_step;
}

static size_t place(const event *events, size_t count, free_space *space) {
    for (size_t i = 0; i < count; i++) {
        plan_buffer *buffer = events[i].buffer;
        if (events[i].time & 1)
            give_back(space, (span){buffer->offset, buffer->offset + padded_bytes(buffer)});
        else if (inherits(buffer))
            buffer->offset = buffer->overwrites->offset;
        else
            buffer->offset = take(space, padded_bytes(buffer));
    }
    return space->top;
}

static int compare_sizes(const void *left, const void *right) {
    const event *a = left, *b = right;
    if (a->buffer->bytes != b->buffer->bytes)
        return a->buffer->bytes < b->buffer->bytes ? -1 : 1;
    return compare_events(a, b);
}

/* Each size has a part of the arena to itself. */
static size_t place_by_size(event *events, size_t count, free_space *space) {
    qsort(events, count, sizeof *events, compare_sizes);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && events[end].buffer->bytes == events[first].buffer->bytes)
            end++;
        space->count = 0;
        place(events + first, end - first, space);
    }
    return space->top;
}

void plan_keep_out_of_arena(plan *planned, int buffer) {
    planned->buffers.at[buffer].kind = BUFFER_PRIVATE;
}

void plan_assign_offsets(plan *planned, size_t spare_bytes, arena *scratch) {
    if (!planned->buffers.count)
        return;
    event *events = NEW_ARRAY(scratch, event, 2 * (size_t)planned->buffers.count);
    const plan_buffer *end = planned->buffers.at + planned->buffers.count;
    bool *passes_on = NEW_ARRAY(scratch, bool, planned->buffers.count);
    for (const plan_buffer *buffer = planned->buffers.at; buffer < end; buffer++)
        if (inherits(buffer))
            passes_on[buffer->overwrites - planned->buffers.at] = true;
    size_t count = 0;
    for (plan_buffer *buffer = planned->buffers.at; buffer < end; buffer++) {
        if (buffer->kind != BUFFER_ARENA || buffer->first_step > buffer->last_step)
            continue;
        events[count++] = (event){2 * (int64_t)buffer->first_step, buffer};
        if (!passes_on[buffer - planned->buffers.at])
            events[count++] = (event){2 * (int64_t)buffer->last_step + 1, buffer};
    }
    qsort(events, count, sizeof *events, compare_events);
    size_t tight = planned->arena_bytes = place(events, count, NEW(scratch, free_space));
    if (!spare_bytes)
        return;
    event *by_size = arena_copy(scratch, events, count * sizeof *events);
    planned->arena_bytes = place_by_size(by_size, count, NEW(scratch, free_space));
    if (planned->arena_bytes > tight + spare_bytes)
        planned->arena_bytes = place(events, count, NEW(scratch, free_space));
}
