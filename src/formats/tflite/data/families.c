#include "formats/tflite/data/families.h"

const tfl_operator *const tfl_data_families[] = {tfl_shape_operators, NULL};
