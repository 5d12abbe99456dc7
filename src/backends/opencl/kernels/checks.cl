/* The REQUIREs that kernels test. `fault` is a plan_fault, and the first work item to claim it fills it in. A value
 * that is wrong only because an earlier check failed comes too late to be reported. */
HELPER void raise_fault(__global int *fault, int check, long a, long b, long c) {
    if (atomic_cmpxchg(fault, 0, check) != 0)
        return;
    __global long *operands = (__global long *)fault + 1;
    operands[0] = a;
    operands[1] = b;
    operands[2] = c;
}

#if LANES == 1
#define any_lane(condition) (condition)
#else
#define any_lane(condition) any(condition)
#endif

/* Raises a fault with the operands of a lane in which `fails` is true. */
HELPER void test_lanes(__global int *fault, int check, intv fails, longv a, intv b, intv c) {
    if (!any_lane(fails))
        return;
    int failures[LANES], bs[LANES], cs[LANES], lane = 0;
    long as[LANES];
    store_lanes(fails, failures);
    store_lanes(a, as);
    store_lanes(b, bs);
    store_lanes(c, cs);
    while (!failures[lane])
        lane++;
    raise_fault(fault, check, as[lane], bs[lane], cs[lane]);
}

HELPER intv exceeds_int32(longv value) {
    return to(int, value != to(long, to(int, value)));
}

/* A row's sum, from that sum as it wraps and the sum of its elements' high halves. */
HELPER longv whole_sum(intv wrapped, intv highs) {
    return to(long, highs) * 65536 + to(long, bits_as(uint, wrapped) - (bits_as(uint, highs) << 16));
}
