/* Intel's AMX: eight tile registers, each of up to 16 rows of 64 bytes.
 *
 * The instructions are assembly, because gcc 12 does not know what memory its intrinsics read, and deletes the stores
 * that feed them. They are macros, because a tile's number is a part of the instruction. */
#pragma once

#include <stdint.h>

enum { AMX_TILES = 8, AMX_ROWS = 16, AMX_ROW_BYTES = 64 };

typedef struct amx_configuration {
    _Alignas(64) uint8_t palette;
    uint8_t start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} amx_configuration;
_Static_assert(sizeof(amx_configuration) == 64, "the processor reads this layout");

#ifndef KERNEL_MODELLED
#define AMX_CONFIGURE(configuration) __asm__ volatile("ldtilecfg %0" : : "m"(*(configuration)) : "memory")
#define AMX_RELEASE() __asm__ volatile("tilerelease" : : : "memory")
#define AMX_LOAD(tile, base, stride) \
    __asm__ volatile("tileloadd (%1,%2,1), %%tmm%c0" : : "i"(tile), "r"(base), "r"((int64_t)(stride)) : "memory")
#define AMX_STORE(tile, base, stride) \
    __asm__ volatile("tilestored %%tmm%c0, (%1,%2,1)" : : "i"(tile), "r"(base), "r"((int64_t)(stride)) : "memory")
/* sums += a * b, by tdpbssd, tdpbsud, tdpbusd, tdpbuud or tdpbf16ps. The first s or u is a's sign, the second b's. */
#define AMX_MULTIPLY(instruction, sums, a, b) \
    __asm__ volatile(#instruction " %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(sums), "i"(a), "i"(b))
#endif
