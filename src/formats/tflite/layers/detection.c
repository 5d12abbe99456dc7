/* TFLite_Detection_PostProcess, which decodes an SSD's boxes and keeps the best. Unused results are zeros. */
#include <math.h>

#include "base/numbers.h"
#include "formats/tflite/arithmetic/shorthand.h"
#include "formats/tflite/layers/selection.h"
#include "formats/tflite/layers/suppression.h"

enum { ENCODINGS, PREDICTIONS, ANCHORS };
enum { BOXES, CLASSES, SCORES, COUNT };
enum { COORDINATES = 4 };

static int64_t count_option(const lowering *l, const char *key, double absent) {
    double value = tfl_custom_option(l, key, absent);
    TFL_EXPECT(l, value >= 1 && value <= INT32_MAX, "%s must be a positive int32, not %g", key, value);
    return (int64_t)value;
}

/* `part` holds elements of the input. */
static ir_tensor *real_values(lowering *l, int input, ir_tensor *part) {
    if (part->type == TOSART_FP32)
        return part;
    const tfl_tensor *whole = tfl_input(l, input);
    return times_number(l, minus_number(l, tfl_cast(l, part, TOSART_FP32), whole->zero_point), whole->scale);
}

/* [4, boxes]: the centre's y and x, the height and the width. */
static ir_tensor *coordinates_of(lowering *l, int input, ir_tensor *rows) {
    return tfl_transpose(l, real_values(l, input, tfl_slice_axis(l, rows, 1, 0, COORDINATES)), TFL_DIMS(1, 0));
}

static ir_tensor *decode_corners(lowering *l, int64_t boxes) {
    static const char *const keys[COORDINATES] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    void *elements;
    ir_tensor *factors = tfl_new_constant(l, TOSART_FP32, TFL_DIMS(COORDINATES, 1), &elements);
    for (int i = 0; i < COORDINATES; i++) {
        double scale = tfl_custom_option(l, keys[i], 0);
        TFL_EXPECT(l, scale != 0, "%s is missing or 0", keys[i]);
        store_float(TOSART_FP32, elements, i, 1 / scale);
    }
    ir_tensor *rows = tfl_reshape(l, tfl_ranked_input(l, ENCODINGS, 3), TFL_DIMS(boxes, -1));
    ir_tensor *encoded = times(l, coordinates_of(l, ENCODINGS, rows), factors);
    ir_tensor *anchors = coordinates_of(l, ANCHORS, tfl_slice_axis(l, tfl_ranked_input(l, ANCHORS, 2), 0, 0, boxes));
    ir_tensor *anchor_sizes = tfl_slice_axis(l, anchors, 0, 2, 2);

    ir_tensor *moves = times(l, tfl_slice_axis(l, encoded, 0, 0, 2), anchor_sizes);
    ir_tensor *centers = plus(l, moves, tfl_slice_axis(l, anchors, 0, 0, 2));
    ir_tensor *growth = tfl_unary(l, TOSART_OP_EXP, tfl_slice_axis(l, encoded, 0, 2, 2));
    ir_tensor *halves = times(l, growth, times_number(l, anchor_sizes, 0.5));
    ir_tensor *top_left = minus(l, centers, halves);
    return tfl_concat(l, 0, TFL_TENSORS(top_left, plus(l, centers, halves)));
}

/* [boxes, classes], without the background. */
static ir_tensor *class_scores(lowering *l, int64_t boxes) {
    ir_tensor *predictions = tfl_ranked_input(l, PREDICTIONS, 3);
    int64_t classes = count_option(l, "num_classes", 0), background = predictions->dims[2] - classes;
    TFL_EXPECT(l, predictions->dims[0] == 1 && predictions->dims[1] == boxes && (background == 0 || background == 1),
               "%s cannot be one image's scores for %lld boxes and %lld classes", ir_spell(predictions).text,
               (long long)boxes, (long long)classes);
    return tfl_slice_axis(l, tfl_reshape(l, predictions, TFL_DIMS(boxes, -1)), 1, background, classes);
}

/* From [boxes, classes] of the input's type to the scores that tfl_suppress takes. */
static ir_tensor *candidates(lowering *l, ir_tensor *predictions) {
    ir_tensor *scores = real_values(l, PREDICTIONS, tfl_transpose(l, predictions, TFL_DIMS(1, 0)));
    double threshold = tfl_custom_option(l, "nms_score_threshold", 0);
    ir_tensor *passes = at_least_number(l, scores, threshold);
    return tfl_select(l, passes, scores, tfl_scalar(l, TOSART_FP32, -INFINITY));
}

typedef struct detections {
    ir_tensor *is_found, *boxes, *classes; /* a row for each; `classes` may have several columns */
    int64_t entries, pitch;                /* in the outputs: how many, and from one detection to the next */
} detections;

static detections detect(lowering *l, const tfl_suppression *task) {
    ir_tensor *chosen = tfl_reshape(l, tfl_suppress(l, task), TFL_DIMS(task->count, 1));
    ir_tensor *indices = tfl_clamp(l, chosen, 0, (double)ir_count(task->scores) - 1);
    double box_count = (double)task->scores->dims[1];
    ir_tensor *classes = tfl_with_scalar(l, TOSART_OP_INTDIV, indices, box_count);
    return (detections){
        .is_found = at_least_number(l, chosen, 0),
        .boxes = minus(l, indices, times_number(l, classes, box_count)),
        .classes = classes,
    };
}

/* From `size` numbers for each detection, or for each of its classes, to [1, entries, size]. */
static ir_tensor *list_results(lowering *l, const detections *found, ir_tensor *values, int64_t size) {
    ir_tensor *zero = tfl_scalar(l, TOSART_FP32, 0);
    int64_t count = found->classes->dims[0], classes = found->classes->dims[1];
    ir_tensor *results = tfl_reshape(l, tfl_select(l, found->is_found, values, zero), TFL_DIMS(count, -1, size));
    results = tfl_broadcast(l, results, TFL_DIMS(count, classes, size));
    results = tfl_reshape(l, tfl_pad_axis(l, results, 1, 0, found->pitch - classes, zero), TFL_DIMS(1, -1, size));
    return tfl_pad_axis(l, results, 1, 0, found->entries - results->dims[1], zero);
}

static void set_outputs(lowering *l, const detections *found, ir_tensor *corners, ir_tensor *scores) {
    ir_tensor *classes = tfl_cast(l, found->classes, TOSART_FP32);
    ir_tensor *count = tfl_reduce(l, TOSART_OP_REDUCE_SUM, tfl_cast(l, found->is_found, TOSART_FP32), 0);
    tfl_set_output(l, BOXES, list_results(l, found, corners, COORDINATES));
    tfl_set_output(l, CLASSES, tfl_reshape(l, list_results(l, found, classes, 1), TFL_DIMS(1, -1)));
    tfl_set_output(l, SCORES, tfl_reshape(l, list_results(l, found, scores, 1), TFL_DIMS(1, -1)));
    tfl_set_output(l, COUNT, tfl_reshape(l, count, TFL_DIMS(1)));
}

/* Regular suppression keeps classes apart. The fast kind goes by each box's best score, and then finds its classes. */
static void lower_detection(lowering *l) {
    int64_t box_count = tfl_ranked_input(l, ENCODINGS, 3)->dims[1];
    int64_t most_classes = count_option(l, "max_classes_per_detection", 0);
    bool is_regular = tfl_custom_option(l, "use_regular_nms", false) != 0;
    ir_tensor *predictions = class_scores(l, box_count);
    tfl_suppression task = {
        .corners = decode_corners(l, box_count),
        .scores = candidates(l, is_regular ? predictions : tfl_reduce(l, TOSART_OP_REDUCE_MAX, predictions, 1)),
        .overlap = tfl_custom_option(l, "nms_iou_threshold", 0),
        .count = count_option(l, "max_detections", 0),
        .most_of_class = is_regular ? count_option(l, "detections_per_class", 100) : INT32_MAX,
    };
    TFL_EXPECT(l, task.overlap > 0 && task.overlap <= 1, "nms_iou_threshold must be above 0 and at most 1, not %g",
               task.overlap);
    detections found = detect(l, &task);
    ir_tensor *boxes = tfl_reshape(l, found.boxes, TFL_DIMS(task.count));
    ir_tensor *rows = tfl_take(l, predictions, 0, boxes);
    if (!is_regular)
        found.classes = tfl_largest(l, rows, min64(most_classes, rows->dims[1]));
    found.pitch = is_regular ? 1 : most_classes;
    found.entries = task.count * most_classes;
    ir_tensor *corners = tfl_transpose(l, tfl_take(l, task.corners, 1, boxes), TFL_DIMS(1, 0));
    set_outputs(l, &found, corners, real_values(l, PREDICTIONS, tfl_pick(l, rows, found.classes)));
}

const tfl_operator tfl_detections[] = {
    {"TFLite_Detection_PostProcess", lower_detection, 3, 3, 4, .types = TFL_TYPE(FLOAT32) | TFL_QUANTIZED_TYPES,
     .is_custom = true},
    {0},
};
