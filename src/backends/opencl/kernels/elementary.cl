/* The functions for which OpenCL promises less accuracy than TOSA asks. The polynomials are the CPU's. */

HELPER floatv reciprocal(floatv x) {
    floatv first = 1 / x;
#if DIVIDES_EXACTLY
    return first;
#else
    floatv better = fma(fma(-x, first, (floatv)1), first, first);
    return fabs(better) < INFINITY ? better : first;
#endif
}

/* Adding it to a number below 2^22 rounds that to an integer, which is left in the low bits. */
#define ROUNDING_ANCHOR 0x1.8p23f

HELPER floatv sigmoid(floatv x) {
    floatv bounded = x < -90 ? (floatv)(-90) : x > 80 ? (floatv)80 : x;
    floatv anchored = fma(bounded, (floatv)(-M_LOG2E_F), (floatv)ROUNDING_ANCHOR);
    floatv r = fma(bounded, (floatv)(-M_LOG2E_F), ROUNDING_ANCHOR - anchored);
    floatv power = ((((0.00132647238f * r + 0.00967151299f) * r + 0.0555073358f) * r + 0.240222424f) * r + 0.693147004f) * r + 1;
    /* In two steps, so that each factor is a normal number. The anchor's own bits are shifted out. */
    uintv exponent = bits_as(uint, anchored), part = exponent >> 1;
    return reciprocal(1 + power * bits_as(float, (part + 127) << 23) * bits_as(float, (exponent - part + 127) << 23));
}

/* In eight pieces up to 4, each a polynomial in the distance from its middle. The highest power comes first. */
__constant float erf_coefficients[7][8] = {
    {-0.000200150025f, -0.00110292074f, 0.000240560199f, 0.000355450349f, 5.04646596e-06f, 2.99806601e-07f, 3.01838754e-05f, -5.88163857e-06f},
    {0.00482824305f, -8.82315362e-05f, -0.00280828122f, -0.000208954953f, 0.000532586244f, 0.000159711693f, 1.76156318e-05f, 9.00647308e-07f},
    {9.13864278e-05f, 0.0149639528f, 0.00374380383f, -0.00402903697f, -0.00210525515f, -0.00038468308f, -4.39219511e-05f, 8.0936087e-07f},
    {-0.0574391857f, -0.0185037665f, 0.0235311128f, 0.0181904249f, 0.00484093744f, 0.000603948603f, 3.8408798e-05f, 1.29137766e-06f},
    {1.55940552e-06f, -0.129454806f, -0.109901257f, -0.0395228527f, -0.00713392394f, -0.000680435624f, -3.39977632e-05f, -1.19357344e-06f},
    {0.603058577f, 0.45322153f, 0.192381799f, 0.0461230129f, 0.00624562241f, 0.000477677619f, 2.06346085e-05f, 5.03451759e-07f},
    {0, 0.550243974f, 0.869375467f, 0.976638198f, 0.997499526f, 0.999842584f, 0.999994218f, 0.999999881f},
};

/* Each lane gets the entry that its low three bits name. */
HELPER floatv pick_piece(__constant float *entries, intv piece) {
    floatv picked = entries[0];
#pragma unroll
    for (int i = 1; i < 8; i++)
        picked = (piece & 7) == i ? (floatv)entries[i] : picked;
    return picked;
}

HELPER floatv error_function(floatv x) {
    const floatv pieces_in_one = 1.87109375f;
    floatv magnitude = fabs(x) > 4 ? (floatv)4 : fabs(x);
    floatv anchored = fma(magnitude, pieces_in_one, (floatv)ROUNDING_ANCHOR);
    floatv distance = fma(magnitude, pieces_in_one, ROUNDING_ANCHOR - anchored), sum = 0;
#pragma unroll
    for (int i = 0; i < 7; i++)
        sum = fma(sum, distance, pick_piece(erf_coefficients[i], bits_as(int, anchored)));
    return copysign(sum, x);
}

/* The specification's bound is that of exp(y * log(x)). It leaves a negative base open, but exporters square and cube
 * with POW, so it acts as C's does. */
HELPER floatv power(floatv x, floatv y) {
    floatv result = exp(y * log(fabs(x)));
    intv is_whole = rint(y) == y, is_odd = is_whole && rint(y / 2) != y / 2;
    result = is_odd ? copysign(result, x) : result;
    result = x < 0 && x > -INFINITY && !is_whole ? (floatv)NAN : result;
    return y == 0 || x == 1 ? (floatv)1 : result;
}
