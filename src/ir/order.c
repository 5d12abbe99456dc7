#include "ir/order.h"

typedef struct order_item {
    ir_node *node;
    ir_tensors hidden;
    struct order_item *waiting; /* the item that needs this one: the search's stack */
    int next_input;
    enum { UNSEEN, OPEN, PLACED } state;
} order_item;

/* The next unplaced item that `item` needs, or NULL. */
static order_item *next_need(const node_order *order, order_item *item) {
    ir_tensors inputs = item->node->inputs;
    while (item->next_input < inputs.count + item->hidden.count) {
        int index = item->next_input++;
        const ir_tensor *input = index < inputs.count ? inputs.at[index] : item->hidden.at[index - inputs.count];
        order_item *writer = order->writers.at[input->id];
        if (writer && writer->state != PLACED)
            return writer;
    }
    return NULL;
}

static order_item *list_items(node_order *order, const ir_graph *graph, const ir_block *block) {
    while (order->writers.count < graph->tensors.count)
        PUSH(order->memory, order->writers, NULL);
    order_item *items = NEW_ARRAY(order->memory, order_item, block->nodes.count);
    for (int i = 0; i < block->nodes.count; i++) {
        const ir_node *node = items[i].node = block->nodes.at[i];
        for (int j = 0; j < node->outputs.count; j++)
            if (!node->outputs.at[j]->is_variable)
                order->writers.at[node->outputs.at[j]->id] = &items[i];
    }
    return items;
}

tosart_status order_nodes(node_order *order, const ir_graph *graph, ir_block *block, hidden_input_list hidden,
                          tosart_error *error) {
    order_item *items = list_items(order, graph, block);
    for (int i = 0; i < hidden.count; i++)
        items[hidden.at[i].node].hidden = hidden.at[i].tensors;
    int placed = 0;
    for (int i = 0; i < block->nodes.count; i++)
        for (order_item *item = &items[i]; item && item->state != PLACED;) {
            item->state = OPEN;
            order_item *need = next_need(order, item);
            if (need && need->state == OPEN)
                return ir_fail(error, TOSART_INVALID_GRAPH, need->node, "depends on its own result");
            if (need) {
                need->waiting = item;
                item = need;
            } else {
                item->state = PLACED;
                block->nodes.at[placed++] = item->node;
                item = item->waiting;
            }
        }
    return TOSART_OK;
}
