#include "formats/tflite/lowering.h"

const tfl_operator *const tfl_arithmetic_families[] = {NULL};
