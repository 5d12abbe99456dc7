/* Convolutions and MATMUL. A row is an output position and a column an output channel. Each work item keeps a tile of
 * sums in registers while it walks the TAPS of the window and, within each, the DEPTH input channels.
 *
 * The depth goes by units: one channel, or four with QUADS. With DOT a lane of the weights holds four int8 too.
 * With STAGED the group first copies a block of units, of its rows and of its columns, to local memory. */
typedef OF(SUM) sumv;
typedef OF(PARTIAL) partialv;
typedef OF(PRODUCT) productv;

#define UNIT (QUADS ? 4 : 1)
#define UNITS (DEPTH / UNIT)
#define PARTS (DOT ? 1 : UNIT)

#if QUADS
typedef JOIN(INPUT, 4) unit;
#define read_unit(row, step, k) vload4(k, row)
#define part_of(a, p) ((p) == 0 ? (a).x : (p) == 1 ? (a).y : (p) == 2 ? (a).z : (a).w)
#else
typedef INPUT unit;
#define read_unit(row, step, k) (row)[(k) * (INPUT_STEP == 1 ? 1 : (step))]
#define part_of(a, p) (a)
#endif

#if DP4A
HELPER int dp4a(char4 a, int w, int sum) {
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(as_int(a)), "r"(w));
    return sum;
}
#define hardware_dot dp4a
#elif HARDWARE_DOT && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define hardware_dot(a, w, sum) (sum + dot_4x8packed_ss_int(as_uint(a), as_uint(w)))
#elif HARDWARE_DOT && defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define hardware_dot(a, w, sum) (sum + arm_dot(a, as_char4(w)))
#endif

#if defined(hardware_dot)
HELPER intv add_dots(intv sums, char4 a, intv w) {
    int weights[LANES], lanes[LANES];
    store_lanes(w, weights);
    store_lanes(sums, lanes);
#pragma unroll
    for (int l = 0; l < LANES; l++)
        lanes[l] = hardware_dot(a, weights[l], lanes[l]);
    return load_lanes(lanes);
}
#elif DOT
HELPER intv add_dots(intv sums, char4 a, intv w) {
    intv low = (w << 24 >> 24) * (int)a.x + (w << 16 >> 24) * (int)a.y;
    return sums + low + (w << 8 >> 24) * (int)a.z + (w >> 24) * (int)a.w;
}
#endif

#if PACKED
#define weights_at(batch, tap, k, v)                                                                            \
    (((((batch) * COLUMN_GROUPS + column_group()) * TAPS + (tap)) * (UNITS * PARTS) + (k)) * TILE_VECTORS * GROUP_X + \
     (v) * GROUP_X + local_x()) * LANES
#else
#define weights_at(batch, tap, k, v) \
    weights_batch(batch) + weights_tap(tap) + (k) * WEIGHTS_STEP + column_of(vector_at(v)) * WEIGHTS_STRIDE
#endif
#define read_weights(batch, tap, k, v) load_weights(weights + (weights_at(batch, tap, k, v)))

KERNEL void run(KERNEL_PARAMETERS) {
    APPLY_OFFSETS;
    int batch = BATCHES == 1 ? 0 : row_tile() / BATCH_TILES, first = (row_tile() - batch * BATCH_TILES) * TILE_ROWS;
#if STAGED
    __local unit staged_inputs[GROUP_Y][TILE_ROWS][BLOCK + 1]; /* the 1 spreads rows over the banks */
    __local OF(WEIGHT) staged_weights[BLOCK * PARTS][TILE_VECTORS][GROUP_X];
#else
    if (first >= ROWS || vector_at(0) >= VECTORS)
        return;
#endif
    sumv sums[TILE_ROWS][TILE_VECTORS];
#pragma unroll
    for (int r = 0; r < TILE_ROWS; r++)
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[r][v] = 0;

#pragma unroll 1
    for (int tap = 0; tap < TAPS; tap++) {
        __global const INPUT *rows[TILE_ROWS];
        int steps[TILE_ROWS];
#pragma unroll
        for (int r = 0; r < TILE_ROWS; r++) {
            int row = batch * ROWS + min(first + r, ROWS - 1);
            rows[r] = is_inside(row, tap) ? input + (input_row(row) + input_tap(tap)) : PADDING;
            steps[r] = is_inside(row, tap) ? INPUT_STEP : 0;
        }
#pragma unroll 1
        for (int block = 0; block < UNITS; block += BLOCK) {
            int count = UNITS % BLOCK ? min(BLOCK, UNITS - block) : BLOCK;
#if STAGED
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = local_x(); k < count; k += GROUP_X)
#pragma unroll
                for (int r = 0; r < TILE_ROWS; r++)
                    staged_inputs[local_y()][r][k] = read_unit(rows[r], steps[r], block + k);
            for (int k = local_y(); k < count * PARTS; k += GROUP_Y)
#pragma unroll
                for (int v = 0; v < TILE_VECTORS; v++)
                    staged_weights[k][v][local_x()] = read_weights(batch, tap, block * PARTS + k, v);
            barrier(CLK_LOCAL_MEM_FENCE);
#endif
#if FLUSHED /* a block's sum fits 32 bits, though the whole needs 48 */
            partialv partials[TILE_ROWS][TILE_VECTORS] = {0};
#else
#define partials sums
#endif
#pragma unroll UNROLL
            for (int k = 0; k < count; k++) {
                unit a[TILE_ROWS];
#pragma unroll
                for (int r = 0; r < TILE_ROWS; r++)
#if STAGED
                    a[r] = staged_inputs[local_y()][r][k];
#else
                    a[r] = read_unit(rows[r], steps[r], block + k);
#endif
#pragma unroll
                for (int p = 0; p < PARTS; p++) {
                    productv w[TILE_VECTORS];
#pragma unroll
                    for (int v = 0; v < TILE_VECTORS; v++)
#if STAGED
                        w[v] = to(PRODUCT, staged_weights[k * PARTS + p][v][local_x()]) - WEIGHT_ZERO;
#else
                        w[v] = to(PRODUCT, read_weights(batch, tap, (block + k) * PARTS + p, v)) - WEIGHT_ZERO;
#endif
#pragma unroll
                    for (int r = 0; r < TILE_ROWS; r++)
#pragma unroll
                        for (int v = 0; v < TILE_VECTORS; v++)
#if DOT
                            partials[r][v] = add_dots(partials[r][v], a[r], w[v]);
#else
                            partials[r][v] += multiply((productv)(part_of(a[r], p) - INPUT_ZERO), w[v]);
#endif
                }
            }
#if FLUSHED
#pragma unroll
            for (int r = 0; r < TILE_ROWS; r++)
#pragma unroll
                for (int v = 0; v < TILE_VECTORS; v++)
                    sums[r][v] += to(SUM, partials[r][v]);
#endif
        }
    }

    /* A copy, so that the sums stay in registers where the loop below is not unrolled. */
    sumv results[TILE_VECTORS][TILE_ROWS];
#pragma unroll
    for (int r = 0; r < TILE_ROWS; r++)
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            results[v][r] = sums[r][v];
#pragma unroll UNROLL_ENDING
    for (int r = 0; r < TILE_ROWS; r++)
#pragma unroll
        for (int v = 0; v < TILE_VECTORS; v++)
            if (first + r < ROWS && vector_at(v) < VECTORS)
                finish(ARGUMENTS, results[v][r], batch * ROWS + first + r, column_of(vector_at(v)));
}
