#include "backends/cpu/runtime/in_place.h"

/* Each run compares a lent array with all the others, which these keep cheaper than the copies that it saves. */
enum { MIN_LENT_BYTES = 4096, MAX_LENT_BUFFERS = 256 };

typedef struct buffer_facts {
    bool needs_arena, is_written;
    int input, output;
} buffer_facts;

typedef struct search {
    const plan_step *step;
    buffer_facts *buffers;
} search;

static bool has_long_rows(const plan_view *view) {
    int last = view->rank - 1;
    return view->strides[last] == 1 && view->dims[last] * (int64_t)tosart_type_size(view->type) >= CACHE_LINE;
}

/* Other operands are read in whole vectors, past their end. */
static bool is_read_exactly(const plan_step *step, const plan_view *view) {
    if (step->kind == STEP_MATMUL)
        return view == &step->contraction.weights;
    if (step->kind == STEP_COPY)
        return has_long_rows(&step->source) && has_long_rows(&step->output);
    return step->kind == STEP_GATHER || step->kind == STEP_SCATTER;
}

static void note_use(void *user, const plan_view *view, bool written) {
    const search *s = user;
    buffer_facts *facts = &s->buffers[view->buffer];
    /* A CUSTOM operator is promised the arena's alignment. */
    bool is_custom = s->step->kind == STEP_REFERENCE && s->step->call.node->custom;
    facts->is_written |= written;
    facts->needs_arena |= written ? is_custom : !is_read_exactly(s->step, view);
}

static buffer_facts *find_facts(const plan *planned, arena *memory) {
    const ir_graph *graph = planned->graph;
    search s = {.buffers = NEW_ARRAY(memory, buffer_facts, planned->buffers.count)};
    for (int b = 0; b < planned->buffers.count; b++)
        s.buffers[b] = (buffer_facts){planned->buffers.at[b].kind != BUFFER_ARENA, .input = NO_PORT, .output = NO_PORT};
    for (int i = 0; i < graph->variables.count; i++)
        s.buffers[planned->variables[i].buffer].needs_arena = true;
    for (int i = 0; i < graph->main->inputs.count; i++)
        s.buffers[planned->inputs[i].buffer].input = i;
    for (int i = 0; i < graph->main->outputs.count; i++) {
        int b = planned->outputs[i].buffer;
        if ((size_t)ir_bytes(graph->main->outputs.at[i]) == planned->buffers.at[b].bytes)
            s.buffers[b].output = i;
    }
    for (int index = 0; index < planned->steps.count; index++) {
        s.step = &planned->steps.at[index];
        plan_visit_views(s.step, note_use, &s);
    }
    return s.buffers;
}

lendable_buffers cpu_find_lendable_buffers(const plan *planned, arena *memory) {
    const buffer_facts *facts = find_facts(planned, memory);
    lendable_buffers found = {0};
    for (int b = 0; b < planned->buffers.count && found.count < MAX_LENT_BUFFERS; b++) {
        bool has_place = facts[b].output != NO_PORT || (facts[b].input != NO_PORT && !facts[b].is_written);
        if (has_place && !facts[b].needs_arena && planned->buffers.at[b].bytes >= MIN_LENT_BYTES)
            PUSH(memory, found, (lendable_buffer){b, facts[b].input, facts[b].output});
    }
    return found;
}

/* Whether the bytes meet any of the arrays, other than by being the very array `own`. */
static bool meets_any(uintptr_t start, size_t bytes, const void *const *arrays, const ir_tensors *tensors, int own) {
    for (int i = 0; i < tensors->count; i++) {
        uintptr_t other = (uintptr_t)arrays[i];
        if (i == own && other == start)
            continue;
        if (other < start + bytes && start < other + (size_t)ir_bytes(tensors->at[i]))
            return true;
    }
    return false;
}

uint8_t *cpu_lent_address(const plan *planned, const lendable_buffer *candidate, const backend_run *run) {
    const ir_block *main = planned->graph->main;
    const plan_buffer *buffer = &planned->buffers.at[candidate->buffer];
    bool is_output = candidate->output != NO_PORT;
    uint8_t *address = is_output ? run->outputs[candidate->output] : (uint8_t *)run->inputs[candidate->input];
    uintptr_t start = (uintptr_t)address;
    /* An observer may need an input as it was. */
    if (run->observe || start % sizeof(int64_t))
        return NULL;
    if (is_output)
        return meets_any(start, buffer->bytes, run->inputs, &main->inputs, candidate->input) ? NULL : address;
    return meets_any(start, buffer->bytes, (const void *const *)run->outputs, &main->outputs, NO_PORT) ? NULL : address;
}
