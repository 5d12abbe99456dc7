#include "formats/tflite/lowering.h"

extern const tfl_operator tfl_convolutions[], tfl_matrix_products[], tfl_pools[], tfl_resizes[];
extern const tfl_operator tfl_lstms[], tfl_rnns[], tfl_svdfs[], tfl_spectra[], tfl_selections[], tfl_detections[];

const tfl_operator *const tfl_layer_families[] = {
    tfl_convolutions, tfl_matrix_products, tfl_pools,      tfl_resizes,    tfl_lstms, tfl_rnns,
    tfl_svdfs,        tfl_spectra,         tfl_selections, tfl_detections, NULL,
};
