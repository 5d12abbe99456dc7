/* Expressions with reductions along the row. GROUP_X work items share each row, and `compute` is printed. */

/* The lanes that the last vector shares with its neighbour must count only once. */
#define is_fresh(vector) (LANE_NUMBERS + column_of(vector) >= (COLUMNS % LANES ? (vector) * LANES : 0))

/* Swaps values with the work item whose place in the row differs by the bit `distance`. */
HELPER intv exchange(__local intv *shared, intv value, int distance) {
    shared[local_x()] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[local_x() ^ distance];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

HELPER void compute(PARAMETERS, int row, bool stores, __local intv *shared);

KERNEL void run(KERNEL_PARAMETERS) {
    APPLY_OFFSETS;
    __local intv shared[GROUP_Y][GROUP_X];
    /* Work items past the last row still have to reach the barriers. */
    compute(ARGUMENTS, min(row_tile(), ROWS - 1), row_tile() < ROWS, shared[local_y()]);
}
