/* Prints one core's peak operations a second, as JSON. Compile it with -march=native.
 *
 * The integer peaks are those of exact instructions. AVX2's vpmaddubsw is exact only on small values, so it does not
 * count.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(__AVX512VNNI__)
#define BYTES 64
#define INSTRUCTIONS "avx512"
#elif defined(__AVX512BW__)
#define BYTES 64
#define INSTRUCTIONS "avx512bw"
#elif defined(__AVX2__) && defined(__AVXVNNI__)
#define BYTES 32
#define INSTRUCTIONS "avxvnni"
#define VEX "%{vex%} "
#elif defined(__AVX2__)
#define BYTES 32
#define INSTRUCTIONS "avx2"
#elif defined(__aarch64__)
#define BYTES 16
#define INSTRUCTIONS "neon"
#else
#error "the benchmark needs AVX2 or NEON"
#endif
#ifndef VEX
#define VEX ""
#endif

typedef float vector __attribute__((vector_size(BYTES)));

/* Each adds products of %2 to the sum %0, with %1 as scratch. */
#if defined(__aarch64__)
#define REGISTER "w"
#define FP32_STEP "fmla %0.4s, %2.4s, %2.4s"
#define INT16_STEP "smlal %0.4s, %2.4h, %2.4h"
#define INT16_PRODUCTS 4
#else
#define REGISTER "v"
#define FP32_STEP "vfmadd231ps %2, %2, %0"
#define INT16_STEP "vpmaddwd %2, %2, %1; vpaddd %1, %0, %0"
#define INT16_PRODUCTS (BYTES / 2)
#endif

#if defined(__ARM_FEATURE_MATMUL_INT8)
#define INT8_STEP "smmla %0.4s, %2.16b, %2.16b"
#define INT8_PRODUCTS 32
#elif defined(__ARM_FEATURE_DOTPROD)
#define INT8_STEP "sdot %0.4s, %2.16b, %2.16b"
#define INT8_PRODUCTS 16
#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#define INT8_STEP VEX "vpdpbusd %2, %2, %0"
#define INT8_PRODUCTS BYTES
#else
#define INT8_STEP INT16_STEP
#define INT8_PRODUCTS INT16_PRODUCTS
#endif

typedef enum { FP32, INT8, INT16 } element;
enum { SUMS = 12, TURNS = 500000, TRIES = 20 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline __attribute__((always_inline)) double steps_a_second(element type) {
    double rates[TRIES];
    for (int try = 0; try < TRIES; try++) {
        vector sums[SUMS] = {{0}}, factor = {1}, scratch;
        double start = now();
        for (int turn = 0; turn < TURNS; turn++) {
#pragma GCC unroll 12
            for (int i = 0; i < SUMS; i++) {
                if (type == FP32)
                    __asm__ volatile(FP32_STEP : "+" REGISTER(sums[i]), "=&" REGISTER(scratch) : REGISTER(factor));
                else if (type == INT8)
                    __asm__ volatile(INT8_STEP : "+" REGISTER(sums[i]), "=&" REGISTER(scratch) : REGISTER(factor));
                else
                    __asm__ volatile(INT16_STEP : "+" REGISTER(sums[i]), "=&" REGISTER(scratch) : REGISTER(factor));
            }
        }
        rates[try] = (double)SUMS * TURNS / (now() - start);
    }
    /* Not the very best: when copies run side by side, one may have had a moment alone. */
    qsort(rates, TRIES, sizeof *rates, ascending);
    return rates[TRIES * 3 / 4];
}

int main(void) {
    printf("{\"instructions\": \"%s\", \"peak\": {\"fp32\": %.4g, \"int8\": %.4g, \"int16\": %.4g}}\n", INSTRUCTIONS,
           2 * (BYTES / 4.0) * steps_a_second(FP32), 2 * INT8_PRODUCTS * steps_a_second(INT8),
           2 * (double)INT16_PRODUCTS * steps_a_second(INT16));
    return 0;
}
