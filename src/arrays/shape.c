/* Whether an array's shape suits a tensor. */
#include <stdio.h>
#include <tosart/arrays.h>

#include "base/error.h"

typedef struct shape_spelling {
    char text[TOSART_MAX_RANK * 22 + 3];
} shape_spelling;

static shape_spelling spell(int rank, const int64_t *dims) {
    shape_spelling shape = {"["};
    char *end = shape.text + 1;
    for (int axis = 0; axis < rank; axis++) {
        const char *comma = axis > 0 ? ", " : "";
        end += dims[axis] < 0 ? sprintf(end, "%s?", comma) : sprintf(end, "%s%lld", comma, (long long)dims[axis]);
    }
    *end = ']';
    return shape;
}

static bool fits(const tosart_tensor_info *tensor, int rank, const int64_t *dims) {
    if (tensor->rank >= 0 && tensor->rank != rank)
        return false;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] >= 0 && tensor->dims[axis] != dims[axis])
            return false;
    return true;
}

tosart_status tosart_check_shape(const tosart_tensor_info *tensor, int rank, const int64_t *dims, tosart_error *error) {
    if (rank > TOSART_MAX_RANK)
        return fail(error, TOSART_INVALID_ARGUMENT, "'%s' is given rank %d, and a tensor has at most %d", tensor->name,
                    rank, TOSART_MAX_RANK);
    if (!fits(tensor, rank, dims))
        return fail(error, TOSART_INVALID_ARGUMENT, "'%s' expects shape %s, but the array has shape %s", tensor->name,
                    spell(tensor->rank, tensor->dims).text, spell(rank, dims).text);
    for (int axis = 0; axis < rank && tensor->type != TOSART_SHAPE; axis++)
        if (dims[axis] == 0 && (tensor->rank < 0 || tensor->dims[axis] != 0))
            return fail(error, TOSART_INVALID_ARGUMENT,
                        "'%s' is given the empty shape %s: axis %d has size 0, and TOSA needs at least 1", tensor->name,
                        spell(rank, dims).text, axis);
    return TOSART_OK;
}
