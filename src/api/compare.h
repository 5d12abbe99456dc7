/* Comparing a result with the reference interpreter's. */
#pragma once

#include "ir/graph.h"
#include "plan/view.h"

/* How far a float may differ, as a share of its tensor's largest value. */
double float_tolerance(const ir_graph *graph);

/* `expected` is dense. TOSART_MISMATCH names the first element that differs. */
tosart_status compare_view(const plan_view *view, const void *actual, const void *expected, double tolerance,
                           tosart_error *error);
tosart_status compare_tensors(const ir_tensor *tensor, const void *actual, const void *expected, double tolerance,
                              tosart_error *error);
