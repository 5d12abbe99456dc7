/* Radix-2 Fourier transforms of many lines, one in each lane. They work in fp64, and in the reference interpreter's
 * order, so they give its very results. */
#pragma once

#include <tosart/types.h>

/* Line l starts at element l / adjoining * stride + l % adjoining, and its elements are `adjoining` apart. */
typedef struct fft_lines {
    void *real, *imaginary; /* NULL imaginary parts are read as zeros */
    tosart_type type;       /* fp32 or fp64 */
    int64_t adjoining, stride;
} fft_lines;

typedef struct fft_task {
    fft_lines from, to;
    int64_t length, kept;          /* how many results of each line are stored */
    const double *cosines, *sines; /* of i / length of a turn, for i up to half the length */
    const int32_t *reversed;       /* each place with its bits reversed */
    void *scratch;                 /* 2 * FFT_MAX_LINES doubles for each element of a line, aligned */
} fft_task;

enum { FFT_MAX_LINES = 8 };

typedef void fft_kernel(const fft_task *task, int64_t first_line, int64_t end_line);
