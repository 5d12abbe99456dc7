/* What every kernel starts with.
 *
 * A kernel's results form a grid of rows and COLUMNS columns, cut into vectors of LANES columns. Where they do not
 * divide, the last vector moves back to overlap its neighbour, so that no load needs a mask. It stores only the
 * lanes that are its own. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* unrolling is only a hint, and some drivers print this despite -w */
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if LANES == 1
#define OF(name) name
#define load_lanes(at) (*(at))
#define store_lanes(value, at) (*(at) = (value))
#else
#define OF(name) JOIN(name, LANES)
#define load_lanes(at) OF(vload)(0, at)
#define store_lanes(value, at) OF(vstore)(value, 0, at)
#endif

typedef OF(char) charv;
typedef OF(uchar) ucharv;
typedef OF(short) shortv;
typedef OF(ushort) ushortv;
typedef OF(int) intv;
typedef OF(uint) uintv;
typedef OF(long) longv;
typedef OF(float) floatv;

#define to(type, value) OF(JOIN(convert_, type))(value)
#define bits_as(type, value) OF(JOIN(as_, type))(value)
/* Bounds are always vectors: oclgrind gets the built-in forms that take scalars wrong. */
#define within(value, low, high) clamp(value, (intv)(low), (intv)(high))
#define HELPER static inline __attribute__((always_inline))
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))

#define VECTORS ((COLUMNS + LANES - 1) / LANES)
#define local_x() (GROUP_X == 1 ? 0 : (int)get_local_id(0))
#define local_y() (GROUP_Y == 1 ? 0 : (int)get_local_id(1))
#define group() ((uint)(get_group_id(0) + get_global_offset(0) / GROUP_X))
#define sample_number() ((long)get_group_id(2))
#define column_group() ((int)(DOWNWARDS ? group() / ROW_GROUPS : group() % COLUMN_GROUPS))
#define row_group() ((int)(DOWNWARDS ? group() % ROW_GROUPS : group() / COLUMN_GROUPS))
/* Which tile of rows the work item has. */
#define row_tile() (row_group() * GROUP_Y + local_y())
/* Neighbouring work items take neighbouring vectors, so that their accesses coalesce. */
#define vector_at(v) ((column_group() * TILE_VECTORS + (v)) * GROUP_X + local_x())
#define column_of(vector) min((vector) * LANES, COLUMNS - LANES)

HELPER longv scale_wide(longv value, intv multiplier, intv shift, bool double_round) {
    longv bits = to(long, within(shift, 2, 62)), round = (longv)1 << (bits - 1);
    if (double_round)
        round += bits > 31 ? (value >= 0 ? (longv)(1 << 30) : (longv)(-(1 << 30))) : (longv)0;
    return (value * to(long, multiplier) + round) >> bits;
}
#define scale(value, multiplier, shift, double_round) to(int, scale_wide(value, multiplier, shift, double_round))

/* `a` is the new value and `b` the old. These keep a NaN, and those that end in "number" ignore one. */
#define larger(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define smaller(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
#define larger_number(a, b) ((a) > (b) || (b) != (b) ? (a) : (b))
#define smaller_number(a, b) ((a) < (b) || (b) != (b) ? (a) : (b))
/* Signed overflow is undefined in OpenCL C. */
#define wrapping(a, operator, b) bits_as(int, bits_as(uint, a) operator bits_as(uint, b))
