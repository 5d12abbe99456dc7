#include "formats/tflite/data/families.h"

const tfl_operator *const tfl_data_families[] = {
    tfl_shape_operators, tfl_slice_operators, tfl_join_operators,    tfl_block_operators,
    tfl_index_operators, tfl_state_operators, tfl_control_operators, NULL,
};
