/* Where two models part. A tensor agrees if B's tensor of its name is equal or, since converters rename, if it has no
 * such partner but any of B's has the same values. The search goes back from the outputs that differ, and stops at
 * tensors that agree. */
#include "common/report.h"
#include "compare/models.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct search {
    const model_pair *models;
    name_index tensors;   /* A's, as outputs of its program */
    name_index checksums; /* B's */
    name_index suspects;
    name_index copies; /* the place of each RESHAPE or RESCALE of a tensor that was not stored */
    bool has_inner_partners;
} search;

static short_text checksum_key(uint32_t checksum) {
    short_text key;
    sprintf(key.text, "%" PRIx32, checksum);
    return key;
}

static search start_search(const model_pair *models) {
    search self = {.models = models};
    const session *a = models->a;
    size_t model_outputs = tosart_model_output_count(a->model);
    for (size_t i = 0; i < a->output_count; i++) {
        const partnership *entry = &models->partnerships[i];
        bool is_new = !name_index_find(&self.tensors, entry->pair.tensor, NULL);
        name_index_add(&self.tensors, entry->pair.tensor, i);
        if (i < model_outputs && entry->partner != NO_PARTNER && !pair_is_equal(&entry->pair))
            name_index_add(&self.suspects, entry->pair.tensor, i);
        self.has_inner_partners |= i >= model_outputs && is_new && entry->partner != NO_PARTNER;
    }
    for (size_t i = 0; i < models->b->output_count; i++)
        name_index_add(&self.checksums, checksum_key(models->checksums_b[i]).text, i);
    return self;
}

static bool agrees(const search *self, size_t index) {
    const partnership *entry = &self->models->partnerships[index];
    if (entry->partner != NO_PARTNER)
        return pair_is_equal(&entry->pair);
    return name_index_find(&self->checksums, checksum_key(self->models->checksums_a[index]).text, NULL);
}

/* A .tflite file's tensor may be a reshaped or unsigned copy beside the one that later layers read. */
static void find_copies(search *self, const tosart_block *block) {
    for (size_t place = 0; place < block->operator_count; place++) {
        const tosart_operator *op = &block->operators[place];
        if ((op->op == TOSART_OP_RESHAPE || op->op == TOSART_OP_RESCALE) && !op->output_tensors[0]->is_variable &&
            !name_index_find(&self->tensors, op->inputs[0], NULL))
            name_index_add(&self->copies, op->outputs[0], place);
    }
}

static bool is_copy_of_suspect(const search *self, const tosart_block *block, const char *name) {
    for (size_t place = 0; name_index_find(&self->copies, name, &place);) {
        name = block->operators[place].inputs[0];
        if (name_index_find(&self->suspects, name, NULL))
            return true;
    }
    return false;
}

/* The first tensor of A that leads to a differing output and does not agree; or NULL. */
static const partnership *find_parting(const model_pair *models) {
    search self = start_search(models);
    const tosart_block *block = entry_block(models->a->graph);
    const partnership *earliest = NULL;
    find_copies(&self, block);
    for (size_t place = block->operator_count; place-- > 0;) {
        const tosart_operator *op = &block->operators[place];
        for (size_t i = 0; i < op->output_count; i++) {
            size_t index = 0;
            bool is_known = name_index_find(&self.tensors, op->outputs[i], &index);
            bool is_suspect = name_index_find(&self.suspects, op->outputs[i], NULL) ||
                              (is_known && is_copy_of_suspect(&self, block, op->outputs[i]));
            if (!is_suspect || (is_known && agrees(&self, index)))
                continue;
            /* Where the names have survived, a tensor without a partner is only a step that B takes in another way. */
            if (is_known && (models->partnerships[index].partner != NO_PARTNER || !self.has_inner_partners))
                earliest = &models->partnerships[index];
            for (size_t j = 0; j < op->input_count; j++)
                name_index_add(&self.suspects, op->inputs[j], 0);
        }
    }
    name_index_release(&self.tensors);
    name_index_release(&self.checksums);
    name_index_release(&self.suspects);
    name_index_release(&self.copies);
    return earliest;
}

static void add_outputs(comparison *self, const model_pair *models) {
    const session *a = models->a, *b = models->b;
    bool *is_paired = allocate(tosart_model_output_count(b->model), sizeof *is_paired);
    for (size_t i = 0; i < tosart_model_output_count(a->model); i++) {
        const partnership *entry = &models->partnerships[i];
        if (entry->partner == NO_PARTNER) {
            add_unpaired(self, entry->pair.name, a->model_path);
        } else {
            add_pair(self, &entry->pair);
            is_paired[entry->partner] = true;
        }
    }
    for (size_t i = 0; i < tosart_model_output_count(b->model); i++) {
        if (!is_paired[i])
            add_unpaired(self, tosart_model_output(b->model, i).name, b->model_path);
    }
    free(is_paired);
}

static void add_inner_json(const model_pair *models, const partnership *parting, json_t *report) {
    json_t *tensors = json_array();
    for (size_t i = tosart_model_output_count(models->a->model); i < models->a->output_count; i++) {
        if (models->partnerships[i].partner != NO_PARTNER)
            json_array_append_new(tensors, pair_json(&models->partnerships[i].pair));
    }
    json_object_set_new(report, "part_at", parting ? json_text(parting->pair.tensor) : json_null());
    json_object_set_new(report, "tensors", tensors);
}

static void print_inner(const model_pair *models, const partnership *parting) {
    const partnership *inner = models->partnerships + tosart_model_output_count(models->a->model);
    const array_pair *first = NULL;
    size_t common = 0, differing = 0;
    for (const partnership *entry = inner; entry < models->partnerships + models->a->output_count; entry++) {
        common += entry->partner != NO_PARTNER;
        if (entry->partner != NO_PARTNER && !pair_is_equal(&entry->pair) && differing++ == 0)
            first = &entry->pair;
    }
    if (parting && parting >= inner && parting->partner != NO_PARTNER)
        print_pair(&parting->pair);
    if (first)
        say("%zu of the %zu inner tensors that both name differ; the first is %s", differing, common, first->name);
    else if (common)
        say("the %zu inner tensors that both name all match", common);
    if (!parting)
        return;
    const array_pair *pair = &parting->pair;
    say("the models part at '%s', from %s%s", pair->tensor, pair->producer ? pair->producer : "the last operator",
        origin_text(" at ", pair->location).text);
    if (parting->partner == NO_PARTNER)
        say("  no tensor of %s has its values", models->b->model_path);
}

void report_models(comparison *self, const model_pair *models, json_t *report) {
    add_outputs(self, models);
    const partnership *parting = find_parting(models);
    if (self->arrays)
        add_inner_json(models, parting, report);
    else
        print_inner(models, parting);
}
