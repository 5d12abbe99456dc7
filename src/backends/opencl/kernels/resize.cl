/* An output lies `remainder / unit` of the way from one input position to the next. */
typedef struct {
    int before, after, remainder;
} sample;

HELPER sample locate(int scaled, int unit, int size) {
    int before = (scaled + unit) / unit - 1; /* rounds down, since an offset is at least -unit */
    return (sample){clamp(before, 0, size - 1), clamp(before + 1, 0, size - 1), scaled - before * unit};
}

#define pixel(y, x) to(SUM, load_input(image + ((y) * INPUT_Y_STEP + (x) * INPUT_X_STEP)))

HELPER void compute(PARAMETERS, int row, int column) {
    __global const INPUT *image = input + (row / OUTPUT_WIDTH / OUTPUT_HEIGHT * INPUT_IMAGE_STEP + column);
    sample y = locate(row / OUTPUT_WIDTH % OUTPUT_HEIGHT * STEP_Y + OFFSET_Y, UNIT_Y, INPUT_HEIGHT);
    sample x = locate(row % OUTPUT_WIDTH * STEP_X + OFFSET_X, UNIT_X, INPUT_WIDTH);
#if NEAREST
    OF(SUM) value = pixel(2 * y.remainder >= UNIT_Y ? y.after : y.before, 2 * x.remainder >= UNIT_X ? x.after : x.before);
#else
    /* Integer results stay scaled by both units. */
    SUM down = (SUM)y.remainder / (FLOATS ? UNIT_Y : 1), up = (FLOATS ? 1 : UNIT_Y) - down;
    SUM right = (SUM)x.remainder / (FLOATS ? UNIT_X : 1), left = (FLOATS ? 1 : UNIT_X) - right;
    OF(SUM) value = pixel(y.before, x.before) * up * left + pixel(y.before, x.after) * up * right +
                    pixel(y.after, x.before) * down * left + pixel(y.after, x.after) * down * right;
#endif
    finish(ARGUMENTS, value, row, column);
}
