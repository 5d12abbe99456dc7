/* For steps whose vectors share nothing: `compute` makes and stores one. */
KERNEL void run(KERNEL_PARAMETERS) {
    APPLY_OFFSETS;
#pragma unroll 1
    for (int row = row_tile() * TILE_ROWS; row < min((row_tile() + 1) * TILE_ROWS, ROWS); row++)
#pragma unroll 1
        for (int v = 0; v < TILE_VECTORS && vector_at(v) < VECTORS; v++)
            compute(ARGUMENTS, row, column_of(vector_at(v)));
}
