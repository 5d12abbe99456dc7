/* Greedy non-maximum suppression, as a loop that takes the best box and strikes out all that overlap it. */
#pragma once

#include "formats/tflite/emit.h"

typedef struct tfl_suppression {
    ir_tensor *corners;           /* [4, boxes]: top, left, bottom and right */
    ir_tensor *scores;            /* [classes, boxes], minus infinity where a box is no candidate */
    double overlap;               /* the most intersection over union that two boxes of a class may have */
    int64_t count, most_of_class; /* how many boxes to choose */
} tfl_suppression;

/* Returns [1, count] indices into the scores as one list, best first, and -1 once no candidate is left. */
ir_tensor *tfl_suppress(lowering *l, const tfl_suppression *task);
