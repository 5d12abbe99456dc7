/* How the int8 kernel lays out its operands, which the kernel for int4 weights follows. */
#pragma once

#include "backends/cpu/kernels/dot.h"
#include "backends/cpu/kernels/gemm.h"

#ifdef KERNEL_NEONI8MM
enum { BYTES_KR = 8 };
#elif defined(DOT_BYTES)
enum { BYTES_KR = 4 };
#else
enum { BYTES_KR = 2 };
#endif

#ifdef DOT_BYTES
#define BYTES_STAGED (DOT_BYTES_UNSIGNED ? TOSART_UINT8 : TOSART_INT8)
#else
#define BYTES_STAGED TOSART_INT16
#endif

extern const gemm_kernel FOR_ISA(gemm_bytes);
