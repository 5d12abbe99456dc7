#include "formats/tflite/lowering.h"

const tfl_operator *const tfl_layer_families[] = {NULL};
