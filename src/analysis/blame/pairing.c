/* Finds each point's partner, in the order of computation. The graphs' structure offers a few tensors: those of its
 * size that follow the last partner on its way, after as many contractions. The values choose among them, with a
 * preference for the same operator and the same record. */
#include <string.h>
#include <tosart/analysis.h>

#include "analysis/blame/parameter_scales.h"
#include "analysis/blame/replay.h"
#include "base/numbers.h"

enum { MAX_TRIALS = 96 };

/* The share of a point's variance that may be left unexplained: if the graphs agree on the partner, and if not. */
#define MOST_IF_ALIKE 0.9
#define MOST_IF_UNLIKE 0.2
/* Each multiplies that share, and the least product wins. */
#define UNLIKE_COST 2.0
#define SAME_RECORD_COST 0.5
#define TAKEN_COST 1.5
#define LATER_COST 1.01
#define FLOAT_NOISE 1e-9

typedef struct pairing {
    study *study;
    replay *floats;
    int *float_depths, *depths; /* by tensor id; a quantized tensor's is the one that its partner should have */
    int *anchors;               /* by quantized tensor id: the last stage that is paired on the way to it */
    bool *follows;              /* by stage */
    trial *trials;
} pairing;

static const stage *stage_at(const pairing *self, int index) {
    return &self->floats->cut.list.at[index];
}

static int list_trials(pairing *self, const point *at, int slack) {
    const stages *cut = &self->floats->cut;
    int id = at->tensor->id, anchor = self->anchors[id], count = 0;
    for (int index = 0; index < cut->list.count && count + MAX_LAYOUTS <= MAX_TRIALS; index++) {
        const stage *piece = stage_at(self, index);
        self->follows[index] = anchor == NO_STAGE || index == anchor || stage_reads_any(piece, self->follows);
        int offset = self->float_depths[piece->tensor->id] - self->depths[id];
        if (!self->follows[index] || (offset != slack && offset != -slack) || piece->count != at->count ||
            piece->tensor->type != TOSART_FP32)
            continue;
        layout orders[MAX_LAYOUTS];
        int order_count =
            find_layouts(shape_of(&self->study->quantized, at->tensor), shape_of(cut->model, piece->tensor), orders);
        for (int i = 0; i < order_count; i++)
            self->trials[count++] = (trial){.stage = index, .order = orders[i]};
    }
    return count;
}

static bool are_alike(const ir_node *quantized, const ir_node *floats) {
    if (!quantized || !floats)
        return quantized == floats;
    ir_family family = ir_op(floats->op)->family;
    if (quantized->op == TOSART_OP_TABLE)
        return family == FAMILY_ELEMENTWISE;
    return quantized->op == floats->op || (family == FAMILY_CONTRACTION && ir_op(quantized->op)->family == family);
}

static bool have_same_record(const study *whole, const point *at, const ir_tensor *partner) {
    if (whole->quantized.has_file_tensors && whole->floats.has_file_tensors)
        return strcmp(subject_name(&whole->quantized, at->tensor), subject_name(&whole->floats, partner)) == 0;
    const ir_node *own = principal_node(&whole->quantized, at->tensor);
    const ir_node *other = principal_node(&whole->floats, partner);
    if (!own || !other || !own->location)
        return false;
    return strcmp(tosart_location_origin(own->location).text, tosart_location_origin(other->location).text) == 0;
}

/* A tensor and its CLAMP differ only where the point is at an end of its range. */
static bool loses_to_clamp_twin(const pairing *self, const point *at, const trial *tried, int count) {
    const ir_tensor *tensor = stage_at(self, tried->stage)->tensor;
    double own = fit_unexplained_with_ends(&tried->found, at);
    for (const trial *other = self->trials; other < self->trials + count; other++) {
        bool is_later = other->stage > tried->stage;
        const ir_tensor *twin = stage_at(self, other->stage)->tensor;
        const ir_node *clamp = is_later ? twin->producer : tensor->producer;
        if (!clamp || clamp->op != TOSART_OP_CLAMP || clamp->inputs.at[0] != (is_later ? tensor : twin))
            continue;
        double others = fit_unexplained_with_ends(&other->found, at);
        if (is_later ? others <= own : others < own)
            return true;
    }
    return false;
}

static const trial *choose(const pairing *self, const point *at, int count) {
    const study *whole = self->study;
    const trial *best = NULL;
    double least = 0;
    for (const trial *tried = self->trials; tried < self->trials + count; tried++) {
        const ir_tensor *partner = stage_at(self, tried->stage)->tensor;
        bool is_recorded = have_same_record(whole, at, partner);
        bool is_alike =
            are_alike(principal_node(&whole->quantized, at->tensor), principal_node(&whole->floats, partner));
        double cost = fit_unexplained(&tried->found, at) + FLOAT_NOISE;
        if (cost > (is_alike || is_recorded ? MOST_IF_ALIKE : MOST_IF_UNLIKE) ||
            loses_to_clamp_twin(self, at, tried, count))
            continue;
        cost *= is_alike ? 1 : UNLIKE_COST;
        cost *= is_recorded ? SAME_RECORD_COST : 1;
        cost *= self->floats->owner[tried->stage] ? TAKEN_COST : 1;
        if (!best || cost * LATER_COST < least) {
            best = tried;
            least = cost;
        }
    }
    return best;
}

/* Points that lead from a partner's values back to the same values are only a conversion. */
static void excuse_conversion(const pairing *self, point *last) {
    const subject *model = &self->study->quantized;
    const ir_tensor *tensor = last->tensor;
    for (point *at = last - 1; at >= self->study->points.at; at--) {
        const ir_tensor *step = tensor;
        while (step && step != at->tensor && !step->is_variable)
            step = step->producer ? varying_operand(model, step->producer) : NULL;
        if (step != at->tensor || at->partner)
            return;
        at->is_repeat = true;
        tensor = step;
    }
}

/* Where a model goes from floats to integers, the integers are what the next layers see. */
static void take_partner(pairing *self, point *at, int index, const layout *order) {
    const ir_tensor *partner = stage_at(self, index)->tensor;
    point *owner = self->floats->owner[index];
    if (owner)
        excuse_conversion(self, at);
    self->anchors[at->tensor->id] = index;
    self->depths[at->tensor->id] = self->float_depths[partner->id];
    if (owner && (is_integer_point(owner) || !is_integer_point(at))) {
        at->is_repeat = true;
        return;
    }
    if (owner) {
        owner->partner = NULL;
        owner->is_repeat = true;
    }
    self->floats->owner[index] = at;
    at->partner = partner;
    at->order = *order;
}

/* The two models may lower one layer to different numbers of contractions. */
static tosart_status pair_point(pairing *self, point *at, bool *is_paired, tosart_error *error) {
    const trial *best = NULL;
    for (int slack = 0; slack <= 1 && !best; slack++) {
        int count = list_trials(self, at, slack);
        TRY(replay_try(self->floats, at, self->trials, count, error));
        best = choose(self, at, count);
    }
    *is_paired = best != NULL;
    if (best) {
        take_partner(self, at, best->stage, &best->order);
        find_scale(self->study, at, &best->found);
    }
    return TOSART_OK;
}

static void pair_input(pairing *self, int index) {
    const study *whole = self->study;
    point *input = &whole->points.at[index];
    int partner = whole->input_partners[index];
    const ir_tensor *tensor = stage_at(self, partner)->tensor;
    layout orders[MAX_LAYOUTS];
    find_layouts(shape_of(&whole->quantized, input->tensor), shape_of(&whole->floats, tensor), orders);
    self->anchors[input->tensor->id] = partner;
    if (tensor->type == TOSART_FP32)
        take_partner(self, input, partner, &orders[whole->input_orders[index].rank ? 1 : 0]);
    else
        input->is_repeat = true;
}

static pairing start_pairing(study *whole, replay *floats) {
    arena *memory = floats->cut.memory;
    int tensor_count = whole->quantized.model->graph.tensors.count;
    pairing self = {
        .study = whole,
        .floats = floats,
        .float_depths = NEW_ARRAY(memory, int, whole->floats.model->graph.tensors.count),
        .depths = NEW_ARRAY(memory, int, tensor_count),
        .anchors = NEW_ARRAY(memory, int, tensor_count),
        .follows = NEW_ARRAY(memory, bool, floats->cut.list.count),
        .trials = NEW_ARRAY(memory, trial, MAX_TRIALS),
    };
    for (int id = 0; id < tensor_count; id++)
        self.anchors[id] = NO_STAGE;
    for (int n = 0; n < whole->floats.block->nodes.count; n++) {
        const ir_node *node = whole->floats.block->nodes.at[n];
        for (int i = 0; i < node->outputs.count; i++)
            self.float_depths[node->outputs.at[i]->id] = depth_after(node, self.float_depths);
    }
    return self;
}

tosart_status pair_points(study *whole, replay *floats, tosart_error *error) {
    pairing self = start_pairing(whole, floats);
    const ir_block *block = whole->quantized.block;
    /* By tensor id: an unpaired point lies between it and the last partners. */
    bool *is_adrift = NEW_ARRAY(floats->cut.memory, bool, whole->quantized.model->graph.tensors.count);
    int next = 0;
    for (; next < block->inputs.count; next++)
        pair_input(&self, next);
    for (int n = 0; n < block->nodes.count; n++) {
        const ir_node *node = block->nodes.at[n];
        for (int o = 0; o < node->outputs.count; o++) {
            int id = node->outputs.at[o]->id;
            self.depths[id] = depth_after(node, self.depths);
            for (int i = 0; i < node->inputs.count; i++) {
                int operand = node->inputs.at[i]->id;
                self.anchors[id] = (int)max64(self.anchors[id], self.anchors[operand]);
                is_adrift[id] |= is_adrift[operand];
            }
            if (next == whole->points.count || whole->points.at[next].tensor->id != id)
                continue;
            bool is_paired;
            TRY(pair_point(&self, &whole->points.at[next++], &is_paired, error));
            is_adrift[id] = !is_paired;
        }
    }
    whole->are_ends_paired = true;
    for (int i = 0; i < block->outputs.count; i++)
        whole->are_ends_paired &= !is_adrift[block->outputs.at[i]->id];
    return TOSART_OK;
}
