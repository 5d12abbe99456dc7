#include "backends/cpu/expression/lower_blend.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum { MIN_ELEMENTS = 1024, MIDDLE = 128, MAX_ADDEND = 1 << 29 };

/* The exact function is `output` of addends[0][first] + addends[1][second]. */
typedef struct byte_sum {
    int64_t addends[2][BYTE_VALUES];
    scaling output;
} byte_sum;

bool is_plain_rescale(const plan_value *values, const plan_value *value, scaling *s) {
    if (value->kind != VALUE_APPLY || value->op != TOSART_OP_RESCALE || value->attrs->input_unsigned ||
        value->attrs->output_unsigned)
        return false;
    const plan_value *multiplier = &values[value->arguments[1]], *shift = &values[value->arguments[2]];
    *s = scaling_of(value, multiplier->scalar.i, shift->scalar.i);
    return multiplier->kind == VALUE_SCALAR && shift->kind == VALUE_SCALAR && s->multiplier >= 0;
}

int tabulate_rescales(const plan_value *values, int index, int64_t *table) {
    const plan_value *value = &values[index];
    scaling s;
    for (int entry = 0; entry < BYTE_VALUES && value->type == TOSART_INT8; entry++)
        table[entry] = entry + INT8_MIN;
    if (value->type == TOSART_INT8)
        return index;
    if (value->type != TOSART_INT32 || !is_plain_rescale(values, value, &s))
        return -1;
    int argument = tabulate_rescales(values, value->arguments[0], table);
    for (int entry = 0; entry < BYTE_VALUES && argument >= 0; entry++)
        if (llabs(table[entry] = scale(s, table[entry])) > MAX_ADDEND)
            return -1;
    return argument;
}

/* The exact function before it is rounded down, in the plane's units, less the amount for double rounding. */
static double true_height(const byte_sum *exact, const blend *plane, int64_t sum) {
    const scaling s = exact->output;
    double scaled = ldexp((double)sum * (double)s.multiplier, -s.shift);
    return ldexp(scaled + 0.5 + (double)s.output_zero_point, plane->shift);
}

/* A bound on how far the plane lies from the true heights. */
static double plane_error(const byte_sum *exact, const blend *plane) {
    const int64_t middle = exact->addends[0][MIDDLE] + exact->addends[1][MIDDLE];
    const double center = true_height(exact, plane, middle);
    const double gain = ldexp((double)exact->output.multiplier, plane->shift - exact->output.shift);
    double error =
        fabs(center - plane->addend) + (exact->output.twice ? ldexp(1, 30 + plane->shift - exact->output.shift) : 0);
    for (int side = 0; side < 2; side++) {
        double worst = 0;
        for (int entry = 0; entry < BYTE_VALUES; entry++) {
            double rise = (double)(exact->addends[side][entry] - exact->addends[side][MIDDLE]) * gain;
            double miss = fabs(rise - (double)(entry - MIDDLE) * plane->slopes[side]);
            worst = miss > worst ? miss : worst; /* gcc 12 for AArch64 crashes on fmax here */
        }
        error += worst;
    }
    return error;
}

/* What would have to be added to the heights for every pair seen to come out right. */
typedef struct correction {
    int64_t least, most;
} correction;

static void check_pair(const byte_sum *exact, int shift, int64_t sum, int32_t height, correction *c) {
    const int64_t unit = INT64_C(1) << shift, result = clamp64(scale(exact->output, sum), INT8_MIN, INT8_MAX);
    if (result > INT8_MIN)
        c->least = max64(c->least, result * unit - height);
    if (result < INT8_MAX)
        c->most = min64(c->most, (result + 1) * unit - 1 - height);
}

/* A pair further than twice the plane's error from a rounding boundary is right under any correction within that
 * error, so only the others are computed exactly. */
static correction check_plane(const byte_sum *exact, const blend *plane) {
    const uint32_t fraction = (UINT32_C(1) << plane->shift) - 1;
    const int32_t error = (int32_t)fmin(plane_error(exact, plane) + 2, fraction), step = plane->slopes[1];
    correction c = {-error, error};
    for (int i = 0; i < BYTE_VALUES; i++) {
        const int32_t start = (i - MIDDLE) * plane->slopes[0] + plane->addend;
        for (int j = -MIDDLE; j < MIDDLE; j++)
            if (__builtin_expect(((uint32_t)(start + j * step + 2 * error) & fraction) < 4 * (uint32_t)error, 0))
                check_pair(exact, plane->shift, exact->addends[0][i] + exact->addends[1][j + MIDDLE], start + j * step,
                           &c);
    }
    return c;
}

/* Takes the finest shift that leaves room, and tries the slopes on either side of the true ones. */
static bool fit_plane(const byte_sum *exact, blend *plane) {
    plane->shift = 0;
    double center = true_height(exact, plane, exact->addends[0][MIDDLE] + exact->addends[1][MIDDLE]);
    double slopes[2], reach = fabs(center) + 4;
    for (int side = 0; side < 2; side++) {
        double rise = (double)(exact->addends[side][BYTE_VALUES - 1] - exact->addends[side][0]) / (BYTE_VALUES - 1);
        slopes[side] = ldexp(rise * (double)exact->output.multiplier, -exact->output.shift);
        reach += MIDDLE * fabs(slopes[side]);
    }
    if ((plane->shift = 30 - ilogb(reach)) < MIN_FITTED_SHIFT)
        return false;
    for (int attempt = 0; attempt < 4; attempt++) {
        for (int side = 0; side < 2; side++) {
            double slope = ldexp(slopes[side], plane->shift), nearest = round(slope);
            plane->slopes[side] = (int32_t)(attempt >> side & 1 ? nearest + copysign(1, slope - nearest) : nearest);
        }
        plane->addend = (int32_t)ldexp(center, plane->shift);
        correction c = check_plane(exact, plane);
        if (c.least <= c.most) {
            plane->addend += (int32_t)clamp64(0, c.least, c.most);
            return true;
        }
    }
    return false;
}

bool find_blend(const plan_value *values, const plan_value *value, int64_t elements, blend *found) {
    byte_sum exact;
    if (elements < MIN_ELEMENTS || value->type != TOSART_INT8 || !is_plain_rescale(values, value, &exact.output))
        return false;
    const plan_value *sum = &values[value->arguments[0]];
    if (sum->kind != VALUE_APPLY || (sum->op != TOSART_OP_ADD && sum->op != TOSART_OP_SUB))
        return false;
    for (int side = 0; side < 2; side++)
        if ((found->arguments[side] = tabulate_rescales(values, sum->arguments[side], exact.addends[side])) < 0)
            return false;
    for (int entry = 0; entry < BYTE_VALUES && sum->op == TOSART_OP_SUB; entry++)
        exact.addends[1][entry] *= -1;
    return fit_plane(&exact, found);
}

term *lower_blend(assembler *a, const blend *plane, term *first, term *second) {
    bool swaps = first->per_row;
    term *x = swaps ? second : first, *y = swaps ? first : second;
    instruction_parameters p = {.multiplier = swaps ? plane->slopes[1] : plane->slopes[0],
                                .whole = swaps ? plane->slopes[0] : plane->slopes[1],
                                .addend = plane->addend,
                                .shift = plane->shift,
                                .low = INT8_MIN,
                                .high = INT8_MAX};
    if (!y->per_row)
        return assemble(a, (operation){DO_BLEND_8, TOSART_INT8, {x, y}, p, false});
    y = assemble(a, (operation){DO_AFFINE, TOSART_INT32, {y}, .parameters = {p.whole, .addend = p.addend}});
    return assemble(a, (operation){DO_BLEND, TOSART_INT8, {x, y}, p, true});
}
