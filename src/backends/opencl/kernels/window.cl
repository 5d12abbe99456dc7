/* Depthwise convolution and pooling. A work item has TILE_ROWS neighbours along the width, for one vector of channels.
 * The loops over the width unroll, so that the compiler loads once what those windows share. */
typedef OF(SUM) sumv;
typedef OF(PRODUCT) productv;

#define LINE_TILES ((OUTPUT_WIDTH + TILE_ROWS - 1) / TILE_ROWS)

#if AVERAGE
HELPER int taps_inside(int start, int taps, int size) {
    return max(min(start + taps, size) - max(start, 0), 0);
}

HELPER sumv average(sumv sum, int count) {
#if FLOATS
    return sum / (float)count;
#else
    int bits = count > 1 ? 32 - clz(count - 1) : 0;
    int multiplier = (int)((((1L << 30) + 1) << bits) / max(count, 1));
    return scale(to(long, sum), (intv)multiplier, (intv)(30 + bits), false);
#endif
}
#endif

KERNEL void run(KERNEL_PARAMETERS) {
    APPLY_OFFSETS;
    int line = (uint)row_tile() / LINE_TILES, first = (uint)row_tile() % LINE_TILES * TILE_ROWS;
    if (line >= LINES || vector_at(0) >= VECTORS)
        return;
    int column = column_of(vector_at(0)), image = (uint)line / OUTPUT_HEIGHT * INPUT_IMAGE_STEP + column;
    int top = (int)((uint)line % OUTPUT_HEIGHT) * STRIDE_Y - PAD_Y, left = first * STRIDE_X - PAD_X;
    sumv sums[TILE_ROWS];
#pragma unroll
    for (int r = 0; r < TILE_ROWS; r++)
        sums[r] = (sumv)(IDENTITY);

#pragma unroll UNROLL_Y
    for (int ky = 0; ky < KERNEL_Y; ky++) {
        int y = top + ky * DILATION_Y;
        if ((uint)y >= INPUT_HEIGHT)
            continue;
#pragma unroll UNROLL_X
        for (int kx = 0; kx < KERNEL_X; kx++) {
#if DEPTHWISE
            productv w = to(PRODUCT, load_weights(weights + (weights_tap(ky * KERNEL_X + kx) + column * WEIGHTS_STRIDE))) -
                         WEIGHT_ZERO;
#endif
#pragma unroll
            for (int r = 0; r < TILE_ROWS; r++) {
                int x = left + (r * STRIDE_X + kx * DILATION_X);
                productv a = (productv)(IDENTITY);
                if ((uint)x < INPUT_WIDTH)
                    a = to(PRODUCT, load_input(input + (image + y * INPUT_Y_STEP + x * INPUT_X_STEP))) - INPUT_ZERO;
#if DEPTHWISE
                sums[r] += multiply(a, w);
#else
                sums[r] = combine(a, sums[r]);
#endif
            }
        }
    }

#pragma unroll
    for (int r = 0; r < TILE_ROWS; r++) {
#if AVERAGE
        sums[r] = average(sums[r], taps_inside(top, KERNEL_Y, INPUT_HEIGHT) *
                                       taps_inside(left + r * STRIDE_X, KERNEL_X, INPUT_WIDTH));
#if !FLOATS
        sums[r] = within(sums[r] + OUTPUT_ZERO, OUTPUT_MIN, OUTPUT_MAX);
#endif
#endif
        if (first + r < OUTPUT_WIDTH)
            finish(ARGUMENTS, sums[r], line * OUTPUT_WIDTH + first + r, column);
    }
}
