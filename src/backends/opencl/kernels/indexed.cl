/* GATHER and SCATTER: a row is one index. A checked SCATTER marks each entry that it writes. */
HELPER void compute(PARAMETERS, int row, int column) {
    int index = indices[row], indexed = row / INDICES * ENTRIES + clamp(index, 0, ENTRIES - 1);
#ifdef CHECK
    __global int *marks = fault + MARKS_START + sample_number() * MARKS;
    if (column == 0 && ((uint)index >= ENTRIES || (MARKS && atomic_xchg(marks + indexed, 1))))
        raise_fault(fault, CHECK, index, row, 0);
#endif
    store_output(output + ((GATHER ? row : indexed) * COLUMNS + column),
                 load_values(values + ((GATHER ? indexed : row) * COLUMNS + column)), column);
}
