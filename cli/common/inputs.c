#include "common/inputs.h"

#include "common/options.h"
#include "common/report.h"

#include <stdlib.h>
#include <string.h>

#define MAX_LISTED_INPUTS 12

name_index index_inputs(const tosart_model *model) {
    name_index names = {0};
    for (size_t i = 0; i < tosart_model_input_count(model); i++)
        name_index_add(&names, tosart_model_input(model, i).name, i);
    return names;
}

/* The longest name wins. */
bool split_input_name(const name_index *inputs, const char *text, size_t *index, const char **value) {
    char *name = format_text("%s", text), *sign = NULL;
    while ((sign = strrchr(name, '='))) {
        *sign = '\0';
        if (name_index_find(inputs, name, index))
            break;
    }
    bool found = sign != NULL;
    *value = found ? text + (sign - name) + 1 : text;
    free(name);
    return found;
}

char *describe_inputs(const tosart_model *model) {
    size_t count = tosart_model_input_count(model);
    char *list = count ? NULL : format_text("none");
    for (size_t i = 0; i < count && i < MAX_LISTED_INPUTS; i++) {
        tosart_tensor_info input = tosart_model_input(model, i);
        char *item = format_text("'%s' %s", input.name, tensor_text(&input).text);
        list = extend_list(list, item);
        free(item);
    }
    return count > MAX_LISTED_INPUTS ? extend_list(list, "...") : list;
}

static input_shape parse_dims(const char *text) {
    static const char separators[] = ",x []()";
    input_shape shape = {0};
    char *copy = format_text("%s", text), *rest = NULL;
    for (char *dim = strtok_r(copy, separators, &rest); dim; dim = strtok_r(NULL, separators, &rest)) {
        if (shape.rank == TOSART_MAX_RANK)
            die("--shape %s has more than %d dimensions", text, TOSART_MAX_RANK);
        shape.dims[shape.rank++] = parse_integer("each dimension of --shape", dim, 1, INT32_MAX);
    }
    free(copy);
    return shape;
}

given_shapes parse_shapes(const tosart_model *model, const text_list *texts) {
    size_t count = tosart_model_input_count(model);
    given_shapes shapes = {allocate(count, sizeof(tosart_input)), allocate(texts->count, sizeof(input_shape))};
    name_index names = index_inputs(model);
    for (size_t i = 0; i < texts->count; i++) {
        const char *text = texts->items[i], *value = NULL;
        size_t index = 0;
        if (!split_input_name(&names, text, &index, &value) && (strchr(text, '=') || count != 1))
            die("--shape %s names no input; the model's inputs are: %s", text, describe_inputs(model));
        if (shapes.inputs[index].dims)
            die("--shape is given twice for '%s'", tosart_model_input(model, index).name);
        shapes.storage[i] = parse_dims(value);
        shapes.inputs[index] = (tosart_input){.rank = shapes.storage[i].rank, .dims = shapes.storage[i].dims};
    }
    name_index_release(&names);
    return shapes;
}

void release_shapes(given_shapes *shapes) {
    free(shapes->inputs);
    free(shapes->storage);
}
