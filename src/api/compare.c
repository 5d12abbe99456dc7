#include "api/compare.h"

#include <math.h>

/* Rounding errors carry through a graph, so its narrowest float type sets the tolerance for all of it. */
double float_tolerance(const ir_graph *graph) {
    double tolerance = 1e-4;
    for (int id = 0; id < graph->tensors.count; id++) {
        const ir_tensor *tensor = graph->tensors.at[id];
        bool computed = tensor->producer && type_is_float(tensor->type);
        if (computed && type_bits(tensor->type) < 32)
            tolerance = fmax(tolerance, tensor->type == TOSART_FP16 ? 2e-2 : tensor->type == TOSART_BF16 ? 1e-1 : 0.3);
    }
    return tolerance;
}

static int64_t offset_of(const plan_view *view, int64_t index) {
    int64_t offset = view->offset;
    for (int axis = view->rank - 1; axis > 0; axis--) {
        offset += index % view->dims[axis] * view->strides[axis];
        index /= view->dims[axis];
    }
    return offset + index * view->strides[0];
}

tosart_status compare_view(const plan_view *view, const void *actual, const void *expected, double tolerance,
                           tosart_error *error) {
    tosart_type type = view->type;
    bool floats = type_is_float(type) || type == TOSART_MXINT8;
    int64_t count = view_count(view);
    double largest = 0;
    for (int64_t i = 0; floats && i < count; i++)
        if (isfinite(load_float(type, expected, i)))
            largest = fmax(largest, fabs(load_float(type, expected, i)));
    for (int64_t i = 0; i < count; i++) {
        if (floats) {
            double got = load_float(type, actual, offset_of(view, i)), wanted = load_float(type, expected, i);
            if (got != wanted && !(isnan(got) && isnan(wanted)) && !(fabs(got - wanted) <= tolerance * largest))
                return fail(error, TOSART_MISMATCH, "element %lld is %.9g, but the reference interpreter gives %.9g",
                            (long long)i, got, wanted);
        } else {
            long long got = load_int(type, actual, offset_of(view, i)), wanted = load_int(type, expected, i);
            if (got != wanted)
                return fail(error, TOSART_MISMATCH, "element %lld is %lld, but the reference interpreter gives %lld",
                            (long long)i, got, wanted);
        }
    }
    return TOSART_OK;
}

tosart_status compare_tensors(const ir_tensor *tensor, const void *actual, const void *expected, double tolerance,
                              tosart_error *error) {
    plan_view view = tensor->block_size ? view_dense(0, TOSART_INT8, 1, (int64_t[]){ir_bytes(tensor)})
                                        : view_dense(0, tensor->type, 1, (int64_t[]){ir_count(tensor)});
    return compare_view(&view, actual, expected, tolerance, error);
}
