/* Gives a map's domain a shape that vectors run through faster. Its result stays where it is. */
#include "plan/planner.h"

/* The most rows, up to a limit, that divide the domain evenly. Whole vectors are preferred. */
static int64_t rows_to_join(int64_t rows) {
    enum { MOST = 128, VECTOR = 16 };
    int64_t best = 1;
    for (int64_t count = 2; count <= MOST && count * VECTOR <= rows; count++)
        if (rows % count == 0 && (count % VECTOR == 0 || best % VECTOR))
            best = count;
    return best;
}

/* Rows of a few channels would leave most of each vector empty. Where only operands that repeat from row to row keep
 * rows apart, several rows become one, over tiled copies of those operands. */
void join_short_rows(planner *p, plan_expression *expression) {
    enum { SHORT_ROW = 16 };
    const plan_view whole = expression->output;
    int rows = whole.rank - 2, last = whole.rank - 1;
    if (rows < 0 || whole.dims[last] >= SHORT_ROW)
        return;
    plan_view *views[EXPRESSION_MAX_VALUES + 1] = {&expression->output};
    int count = 1;
    for (int i = 0; i < expression->values.count; i++)
        if (expression->values.at[i].kind == VALUE_LOAD)
            views[count++] = (plan_view *)expression->values.at[i].view;
    int64_t joined = rows_to_join(whole.dims[rows]);
    for (int i = 0; i < count; i++)
        if (views[i]->strides[rows] && views[i]->strides[rows] != whole.dims[last] * views[i]->strides[last])
            return;
    for (int i = 0; i < count && joined > 1; i++) {
        plan_view *view = views[i];
        if (!view->strides[rows] && view->strides[last]) {
            for (int axis = 0; axis <= last; axis++)
                if (!view->strides[axis])
                    view->dims[axis] = axis == rows ? joined : 1;
            const ir_tensor *tensor = p->plan->buffers.at[view->buffer].tensor;
            plan_view tiled = new_temporary(p, tensor, view->type, view->rank, view->dims);
            emit_view_copy(p, tensor, *view, tiled);
            *view = tiled;
            view->dims[rows] = 1;
            view_broadcast(view, whole.dims);
        }
        view->dims[rows] /= joined;
        view->dims[last] *= joined;
        view->strides[rows] *= joined;
    }
}

/* A block of rows ends where its axis does. If that is very soon, a longer one of the leading axes takes its place. */
void lengthen_blocks(plan_expression *expression) {
    enum { SMALL_BLOCK = 512 };
    const int64_t *dims = expression->output.dims;
    int rows = expression->output.rank - 2, longest = rows;
    if (rows < 1 || dims[rows] * dims[rows + 1] >= SMALL_BLOCK)
        return;
    for (int axis = rows - 1; axis >= 0; axis--)
        longest = dims[axis] > 2 * dims[longest] ? axis : longest;
    int32_t order[VIEW_MAX_RANK];
    for (int axis = 0; axis < VIEW_MAX_RANK; axis++)
        order[axis] = axis;
    order[rows] = longest;
    order[longest] = rows;
    view_transpose(&expression->output, order);
    for (int i = 0; i < expression->values.count; i++)
        if (expression->values.at[i].kind == VALUE_LOAD)
            view_transpose((plan_view *)expression->values.at[i].view, order);
}
