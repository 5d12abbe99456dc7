#include "bounds/tracker.h"

#include <inttypes.h>

#include "ir/queries.h"

typedef struct held_tensor {
    arena memory;
    tensor_bounds bounds;
    const ir_node *last_reader; /* a node of the entry block; NULL if the tensor is needed to the end */
} held_tensor;

/* A block that is under way. */
typedef struct frame {
    const ir_node *owner; /* the COND_IF or WHILE_LOOP; NULL for the entry block */
    const ir_block *block;
    int next;
} frame;

struct bounds_tracker {
    const ir_graph *graph;
    tracker_options options;
    arena *memory, scratch;
    held_tensor *tensors; /* by id */
    LIST(frame) frames;
    int64_t turns;
};

static void release_tracker(void *resource) {
    bounds_tracker *tracker = resource;
    for (int id = 0; id < tracker->graph->tensors.count; id++)
        arena_release(&tracker->tensors[id].memory);
    arena_release(&tracker->scratch);
}

static void note_reader(bounds_tracker *tracker, const ir_tensors *tensors, const ir_node *reader) {
    for (int i = 0; i < tensors->count; i++)
        tracker->tensors[tensors->at[i]->id].last_reader = reader;
}

/* What an inner block reads counts as read by `outermost`. */
static void note_reads(bounds_tracker *tracker, const ir_node *node, const ir_node *outermost) {
    note_reader(tracker, &node->inputs, outermost);
    for (int b = 0; b < ir_block_count(node); b++) {
        const ir_block *block = node->attrs.blocks[b];
        for (int n = 0; n < block->nodes.count; n++)
            note_reads(tracker, block->nodes.at[n], outermost);
        note_reader(tracker, &block->outputs, outermost);
    }
}

bounds_tracker *tracker_begin(arena *memory, const ir_graph *graph, tracker_options options) {
    bounds_tracker *tracker = NEW(memory, bounds_tracker);
    *tracker =
        (bounds_tracker){graph, options, memory, .tensors = NEW_ARRAY(memory, held_tensor, graph->tensors.count)};
    arena_on_release(memory, release_tracker, tracker);
    for (int n = 0; n < graph->main->nodes.count; n++)
        note_reads(tracker, graph->main->nodes.at[n], graph->main->nodes.at[n]);
    note_reader(tracker, &graph->main->outputs, NULL);
    note_reader(tracker, &graph->variables, NULL);
    PUSH(memory, tracker->frames, (frame){.block = graph->main});
    return tracker;
}

tensor_bounds tracker_get(const bounds_tracker *tracker, const ir_tensor *tensor) {
    return ir_is_constant(tensor) ? (tensor_bounds){.exact = tensor->data} : tracker->tensors[tensor->id].bounds;
}

static void drop(held_tensor *held) {
    arena_release(&held->memory);
    held->bounds = (tensor_bounds){0};
}

void tracker_set(bounds_tracker *tracker, const ir_tensor *tensor, tensor_bounds bounds) {
    held_tensor *held = &tracker->tensors[tensor->id];
    if (ir_is_constant(tensor) || (bounds.exact == held->bounds.exact && bounds.intervals == held->bounds.intervals))
        return;
    drop(held);
    held->memory.limit = tracker->memory->limit;
    held->bounds = bounds_copy(&held->memory, tensor, bounds);
}

static void set_all(bounds_tracker *tracker, const ir_tensors *targets, ir_tensor *const *sources) {
    for (int i = 0; i < targets->count; i++)
        tracker_set(tracker, targets->at[i], tracker_get(tracker, sources[i]));
}

static void drop_inputs(bounds_tracker *tracker, const ir_node *node) {
    for (int i = 0; i < node->inputs.count; i++)
        if (tracker->tensors[node->inputs.at[i]->id].last_reader == node)
            drop(&tracker->tensors[node->inputs.at[i]->id]);
}

static tosart_status bound_node(bounds_tracker *tracker, const ir_node *node, tosart_error *error) {
    arena_release(&tracker->scratch);
    tensor_bounds *inputs = NEW_ARRAY(&tracker->scratch, tensor_bounds, node->inputs.count);
    tensor_bounds *outputs = NEW_ARRAY(&tracker->scratch, tensor_bounds, node->outputs.count);
    for (int i = 0; i < node->inputs.count; i++)
        inputs[i] = tracker_get(tracker, node->inputs.at[i]);
    if (!node->custom || !tracker->options.skips_custom)
        TRY(bounds_evaluate(node, inputs, outputs, tracker->options.checks, &tracker->scratch, error));
    for (int i = 0; i < node->outputs.count; i++)
        tracker_set(tracker, node->outputs.at[i], outputs[i]);
    return TOSART_OK;
}

/* A condition is a step's result, and so is exact by the time that it is asked, unless nothing depends on it. */
static bool is_true(const bounds_tracker *tracker, const ir_tensor *condition) {
    return bounds_at(condition, tracker_get(tracker, condition), 0).low > 0;
}

static void enter(bounds_tracker *tracker, const ir_node *owner, const ir_block *block, ir_tensor *const *arguments) {
    set_all(tracker, &block->inputs, arguments);
    PUSH(tracker->memory, tracker->frames, (frame){owner, block, 0});
}

/* A loop's outputs carry its state from turn to turn. */
static void begin_control(bounds_tracker *tracker, const ir_node *node) {
    if (node->op == TOSART_OP_COND_IF) {
        enter(tracker, node, node->attrs.blocks[is_true(tracker, node->inputs.at[0]) ? 0 : 1], node->inputs.at + 1);
        return;
    }
    set_all(tracker, &node->outputs, node->inputs.at);
    enter(tracker, node, node->attrs.blocks[0], node->outputs.at);
}

/* Returns whether the block's owner is finished. */
static bool end_block(bounds_tracker *tracker, frame ended) {
    const ir_node *node = ended.owner;
    const ir_block *condition = node->attrs.blocks[0], *body = node->attrs.blocks[1];
    if (node->op == TOSART_OP_WHILE_LOOP && ended.block == condition) {
        if (!is_true(tracker, condition->outputs.at[0]))
            return true;
        tracker->turns++;
        enter(tracker, node, body, node->outputs.at);
        return false;
    }
    set_all(tracker, &node->outputs, ended.block->outputs.at);
    if (node->op == TOSART_OP_COND_IF)
        return true;
    enter(tracker, node, condition, node->outputs.at);
    return false;
}

tosart_status tracker_next(bounds_tracker *tracker, const ir_node **finished, tosart_error *error) {
    int64_t limit = tracker->graph->limits.max_loop_turns;
    for (*finished = NULL; !*finished;) {
        frame *top = &tracker->frames.at[tracker->frames.count - 1];
        if (atomic_load_explicit(tracker->options.cancelled, memory_order_relaxed))
            return fail(error, TOSART_CANCELLED, "the run was cancelled");
        if (limit >= 0 && tracker->turns > limit)
            return fail(error, TOSART_LIMIT, "WHILE_LOOP: more than the limit of %" PRId64 " turns (max_loop_turns)",
                        limit);
        if (top->next == top->block->nodes.count) {
            if (!top->owner)
                return TOSART_OK;
            frame ended = tracker->frames.at[--tracker->frames.count];
            *finished = end_block(tracker, ended) ? ended.owner : NULL;
            continue;
        }
        const ir_node *node = top->block->nodes.at[top->next++];
        if (ir_block_count(node)) {
            begin_control(tracker, node);
        } else {
            TRY(bound_node(tracker, node, error));
            *finished = node;
        }
    }
    drop_inputs(tracker, *finished);
    return TOSART_OK;
}
