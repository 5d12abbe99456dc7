/* GATHER and SCATTER: a row is one index. */
HELPER void compute(PARAMETERS, int row, int column) {
    int indexed = row / INDICES * ENTRIES + clamp(indices[row], 0, ENTRIES - 1);
    store_output(output + ((GATHER ? row : indexed) * COLUMNS + column),
                 load_values(values + ((GATHER ? indexed : row) * COLUMNS + column)), column);
}
