/* What a model says about the meaning of its tensors' elements. */
#include <tosart/arrays.h>

#include "api/model.h"
#include "arrays/signedness.h"
#include "base/names.h"

typedef struct request {
    const ir_graph *graph;
    const tosart_tensor_info *tensors;
    size_t count;
    tosart_encoding *encodings;
    arena scratch;
} request;

/* 0 where it is not known. */
static size_t stride_of(const tosart_tensor_info *tensor, int axis) {
    size_t stride = axis >= 0 && axis < tensor->rank;
    for (int inner = axis + 1; stride && inner < tensor->rank; inner++)
        stride *= tensor->dims[inner] < 0 ? 0 : (size_t)tensor->dims[inner];
    return stride;
}

static tosart_status find_encodings(void *argument, tosart_error *error) {
    (void)error;
    request *self = argument;
    bool has_integers = false;
    for (size_t i = 0; i < self->count; i++) {
        self->encodings[i] = (tosart_encoding){.name = self->tensors[i].name, .type = self->tensors[i].type};
        has_integers |= !type_is_float(self->tensors[i].type);
    }
    /* Only they have more to tell, and finding it takes a walk over the graph. */
    if (!has_integers)
        return TOSART_OK;

    const ir_tensors *declared = &self->graph->main->tensors;
    name_map by_name = {0};
    for (int i = 0; i < declared->count; i++)
        names_put(&self->scratch, &by_name, declared->at[i]->name, declared->at[i]);
    const bool *is_unsigned = find_unsigned_tensors(&self->scratch, self->graph);

    for (size_t i = 0; i < self->count; i++) {
        const tosart_tensor_info *info = &self->tensors[i];
        const ir_tensor *tensor = names_find(&by_name, info->name);
        tosart_encoding *encoding = &self->encodings[i];
        if (tensor && (info->type == TOSART_INT8 || info->type == TOSART_INT16))
            encoding->is_unsigned = is_unsigned[tensor->id];
        if (tensor && tensor->quantization && !type_is_float(info->type) && info->type != TOSART_BOOL) {
            encoding->quantization = *tensor->quantization;
            encoding->channel_stride = stride_of(info, tensor->quantization->axis);
        }
    }
    return TOSART_OK;
}

tosart_status tosart_model_encodings(const tosart_model *model, const tosart_tensor_info *tensors, size_t count,
                                     tosart_encoding *encodings, tosart_error *error) {
    if (!model || (count && (!tensors || !encodings)))
        return fail(error, TOSART_INVALID_ARGUMENT, "tosart_model_encodings needs a model, tensors and encodings");
    request self = {.graph = &model->graph, .tensors = tensors, .count = count, .encodings = encodings};
    tosart_status status = arena_guard(find_encodings, &self, error);
    arena_release(&self.scratch);
    return status;
}
