#include "cpu/lower_blend.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cpu/lower_rescale.h"

enum { ENTRIES = 256, MIN_ELEMENTS = 1024, MAX_SHIFT = 28, MAX_TERM = 1 << 29 };

/* The exact function is `output` of terms[0][first] + terms[1][second]. */
typedef struct byte_sum {
    int64_t terms[2][ENTRIES];
    scaling output;
} byte_sum;

static bool is_plain_rescale(const plan_value *values, const plan_value *value, scaling *s) {
    if (value->kind != VALUE_APPLY || value->op != TOSART_OP_RESCALE || value->attrs->input_unsigned ||
        value->attrs->output_unsigned)
        return false;
    const plan_value *multiplier = &values[value->arguments[1]], *shift = &values[value->arguments[2]];
    *s = scaling_of(value, multiplier->scalar.i, shift->scalar.i);
    return multiplier->kind == VALUE_SCALAR && shift->kind == VALUE_SCALAR && s->multiplier >= 0;
}

/* Follows RESCALEs back to an int8 value, whose index it returns, or -1. */
static int tabulate(const plan_value *values, int index, int64_t *table) {
    const plan_value *value = &values[index];
    scaling s;
    for (int entry = 0; entry < ENTRIES && value->type == TOSART_INT8; entry++)
        table[entry] = entry + INT8_MIN;
    if (value->type == TOSART_INT8)
        return index;
    if (value->type != TOSART_INT32 || !is_plain_rescale(values, value, &s))
        return -1;
    int argument = tabulate(values, value->arguments[0], table);
    for (int entry = 0; entry < ENTRIES && argument >= 0; entry++)
        if (llabs(table[entry] = scale(s, table[entry])) > MAX_TERM)
            return -1;
    return argument;
}

/* Each pair bounds the addend from below, unless it saturates there, and likewise from above. */
static bool solve_addend(const byte_sum *exact, blend *plane) {
    const scaling s = exact->output;
    const int64_t unit = INT64_C(1) << plane->shift;
    int64_t least = INT32_MIN, most = INT32_MAX;
    for (int i = 0; i < ENTRIES && least <= most; i++) {
        int64_t height = (int64_t)(i + INT8_MIN) * plane->slopes[0] + (int64_t)INT8_MIN * plane->slopes[1];
        for (int j = 0; j < ENTRIES; j++, height += plane->slopes[1]) {
            int64_t result = clamp64(scale(s, exact->terms[0][i] + exact->terms[1][j]), INT8_MIN, INT8_MAX);
            int64_t gap = result * unit - height;
            least = max64(least, result > INT8_MIN ? gap : least);
            most = min64(most, result < INT8_MAX ? gap + unit - 1 : most);
        }
    }
    plane->addend = (int32_t)clamp64(0, least, most);
    int64_t reach = -INT8_MIN * (llabs(plane->slopes[0]) + llabs(plane->slopes[1]));
    return least <= most && reach + llabs(plane->addend) <= INT32_MAX;
}

/* Tries the slopes on either side of the true ones, the nearest first, at the finest shift that leaves room. */
static bool fit_plane(const byte_sum *exact, blend *plane) {
    const int64_t *middle[] = {&exact->terms[0][-INT8_MIN], &exact->terms[1][-INT8_MIN]};
    double slopes[2], reach = fabs((double)scale(exact->output, *middle[0] + *middle[1])) + 2;
    for (int side = 0; side < 2; side++) {
        double rise = (double)(middle[side][INT8_MAX] - middle[side][INT8_MIN]) / (ENTRIES - 1);
        slopes[side] = ldexp(rise * (double)exact->output.multiplier, -exact->output.shift);
        reach += -INT8_MIN * fabs(slopes[side]);
    }
    plane->shift = (int32_t)min64(30 - ilogb(reach), MAX_SHIFT);
    for (int attempt = 0; attempt < 4 && plane->shift >= 0; attempt++) {
        for (int side = 0; side < 2; side++) {
            double slope = ldexp(slopes[side], plane->shift), nearest = round(slope);
            plane->slopes[side] = (int32_t)(attempt >> side & 1 ? nearest + copysign(1, slope - nearest) : nearest);
        }
        if (solve_addend(exact, plane))
            return true;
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
        if ((found->arguments[side] = tabulate(values, sum->arguments[side], exact.terms[side])) < 0)
            return false;
    for (int entry = 0; entry < ENTRIES && sum->op == TOSART_OP_SUB; entry++)
        exact.terms[1][entry] *= -1;
    return fit_plane(&exact, found);
}

term *lower_blend(assembler *a, const blend *plane, term *first, term *second) {
    /* The operand in memory is best one that is there already, or that is scaled once for each row. */
    bool swaps = !second->per_row && (first->per_row || !second->packed);
    term *x = swaps ? second : first, *y = swaps ? first : second;
    instruction_parameters p = {plane->slopes[swaps], plane->addend, plane->shift, .whole = plane->slopes[!swaps]};
    if (!y->per_row)
        return assemble(a, (operation){DO_BLEND_8, TOSART_INT8, {x, y}, p, true});
    y = assemble(a,
                 (operation){DO_AFFINE, TOSART_INT32, {y}, .parameters = {.multiplier = p.whole, .addend = p.addend}});
    return assemble(a, (operation){DO_BLEND, TOSART_INT8, {x, y}, p, true});
}
