#include "formats/tflite/layers/suppression.h"

#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/layers/selection.h"

enum { TOP, LEFT, BOTTOM, RIGHT, AREA };

static ir_tensor *field(lowering *l, ir_tensor *boxes, int index) {
    return tfl_slice_axis(l, boxes, 0, index, 1);
}

static ir_tensor *distance(lowering *l, ir_tensor *from, ir_tensor *to) {
    return tfl_with_scalar(l, TOSART_OP_MAXIMUM, minus(l, to, from), 0);
}

static ir_tensor *with_areas(lowering *l, ir_tensor *corners) {
    ir_tensor *heights = distance(l, field(l, corners, TOP), field(l, corners, BOTTOM));
    ir_tensor *widths = distance(l, field(l, corners, LEFT), field(l, corners, RIGHT));
    return tfl_concat(l, 0, TFL_TENSORS(corners, times(l, heights, widths)));
}

static ir_tensor *shared_length(lowering *l, ir_tensor *boxes, ir_tensor *box, int start, int end) {
    return distance(l, tfl_binary(l, TOSART_OP_MAXIMUM, field(l, boxes, start), field(l, box, start)),
                    tfl_binary(l, TOSART_OP_MINIMUM, field(l, boxes, end), field(l, box, end)));
}

static ir_tensor *overlaps(lowering *l, ir_tensor *boxes, ir_tensor *box, double limit) {
    ir_tensor *shared = times(l, shared_length(l, boxes, box, TOP, BOTTOM), shared_length(l, boxes, box, LEFT, RIGHT));
    ir_tensor *both = plus(l, field(l, boxes, AREA), field(l, box, AREA));
    ir_tensor *covered = minus(l, both, shared);
    return above(l, shared, times_number(l, covered, limit));
}

/* One turn on the [1, boxes] scores of one class. */
typedef struct choice {
    ir_tensor *index; /* of the best box */
    ir_tensor *is_candidate;
    ir_tensor *remaining; /* the scores after it */
} choice;

static choice choose(lowering *l, ir_tensor *boxes, ir_tensor *scores, double overlap) {
    ir_tensor *none = tfl_scalar(l, TOSART_FP32, -INFINITY);
    ir_tensor *index = tfl_reduce(l, TOSART_OP_ARGMAX, scores, 1);
    ir_tensor *too_close = overlaps(l, boxes, tfl_take(l, boxes, 1, index), overlap);
    return (choice){
        .index = index,
        .is_candidate = above(l, tfl_take(l, scores, 1, index), none),
        .remaining = tfl_replace_at(l, tfl_select(l, too_close, none, scores), index, none),
    };
}

static ir_tensor *record(lowering *l, ir_tensor *list, ir_tensor *turn, ir_tensor *is_candidate, ir_tensor *index) {
    return tfl_replace_at(l, list, turn, tfl_select(l, is_candidate, index, tfl_scalar(l, TOSART_INT32, -1)));
}

static ir_tensor *suppress_one_class(lowering *l, const tfl_suppression *task, ir_tensor *boxes, ir_tensor *list) {
    enum { LIST, SCORES };
    int64_t turns = min64(min64(task->count, task->most_of_class), ir_count(task->scores));
    tfl_loop loop = tfl_begin_loop(l, turns, TFL_TENSORS(list, task->scores));
    choice best = choose(l, boxes, loop.carried[SCORES], task->overlap);
    list = record(l, loop.carried[LIST], loop.turn, best.is_candidate, best.index);
    tfl_end_loop(l, &loop, (ir_tensor *[]){list, best.remaining});
    return loop.carried[LIST];
}

/* Each turn works on the class that has the best score left. */
static ir_tensor *suppress_classes(lowering *l, const tfl_suppression *task, ir_tensor *boxes, ir_tensor *list) {
    enum { LIST, SCORES, BEST_SCORES, CHOSEN };
    int64_t classes = task->scores->dims[0], box_count = task->scores->dims[1];
    ir_tensor *best_scores = tfl_reshape(l, tfl_reduce(l, TOSART_OP_REDUCE_MAX, task->scores, 1), TFL_DIMS(1, classes));
    ir_tensor *chosen = tfl_filled(l, TOSART_INT32, TFL_DIMS(1, classes), 0);
    int64_t turns = min64(task->count, ir_count(task->scores));
    tfl_loop loop = tfl_begin_loop(l, turns, TFL_TENSORS(list, task->scores, best_scores, chosen));

    ir_tensor *class = tfl_reduce(l, TOSART_OP_ARGMAX, loop.carried[BEST_SCORES], 1);
    choice best = choose(l, boxes, tfl_take(l, loop.carried[SCORES], 0, class), task->overlap);
    ir_tensor *first_of_class = times_number(l, class, (double)box_count);
    ir_tensor *index = plus(l, first_of_class, best.index);
    list = record(l, loop.carried[LIST], loop.turn, best.is_candidate, index);

    ir_tensor *of_class = plus_number(l, tfl_take(l, loop.carried[CHOSEN], 1, class), 1);
    ir_tensor *is_full = at_least_number(l, of_class, (double)task->most_of_class);
    ir_tensor *remaining = tfl_select(l, is_full, tfl_scalar(l, TOSART_FP32, -INFINITY), best.remaining);
    ir_tensor *scores = tfl_replace_row(l, loop.carried[SCORES], class, remaining);
    ir_tensor *best_left = tfl_reduce(l, TOSART_OP_REDUCE_MAX, remaining, 1);
    best_scores = tfl_replace_at(l, loop.carried[BEST_SCORES], class, best_left);
    chosen = tfl_replace_at(l, loop.carried[CHOSEN], class, of_class);
    tfl_end_loop(l, &loop, (ir_tensor *[]){list, scores, best_scores, chosen});
    return loop.carried[LIST];
}

ir_tensor *tfl_suppress(lowering *l, const tfl_suppression *task) {
    ir_tensor *boxes = with_areas(l, task->corners), *list = tfl_filled(l, TOSART_INT32, TFL_DIMS(1, task->count), -1);
    if (task->scores->dims[0] == 1)
        return suppress_one_class(l, task, boxes, list);
    return suppress_classes(l, task, boxes, list);
}
