/* Reductions along an axis other than the last, ARGMAX and ARGMIN. */
HELPER void compute(PARAMETERS, int row, int column) {
    __global const INPUT *line = input + (row * (LENGTH * COLUMNS) + column);
    OF(LANE) result = decode(load_input(line));
    intv place = 0;
    for (int i = 1; i < LENGTH; i++) {
        OF(LANE) value = decode(load_input(line + i * COLUMNS)), next = combine(value, result);
        place = next != result && (next == next || result == result) ? (intv)i : place;
        result = next;
    }
    finish(ARGUMENTS, RESULT, row, column);
}
