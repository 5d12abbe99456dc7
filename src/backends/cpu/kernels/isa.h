/* Instruction-set levels. */
#pragma once

#include "base/error.h"

typedef enum isa_level {
    ISA_GENERIC,
    ISA_AVX2,      /* with FMA and F16C */
    ISA_AVX_VNNI,  /* AVX2 with 256-bit dot products */
    ISA_AVX512_BW, /* F, BW, DQ and VL */
    ISA_AVX512,    /* those and VNNI */
    ISA_NEON,
    ISA_NEON_DOT,
    ISA_NEON_I8MM,
    ISA_COUNT
} isa_level;

/* As TOSART_ISA spells it. */
const char *isa_name(isa_level level);
bool isa_available(isa_level level);
/* The level that TOSART_ISA names, or else the best available. */
tosart_status isa_choose(isa_level *level, tosart_error *error);

/* Files in portable/ are compiled once for each vector width, and files in dot/ once for each level, with KERNEL_ISA
 * set to the level's name. Each exports one table, FOR_ISA(name), which the PICK macros find again. */
#define ISA_JOIN_(name, level) name##_##level
#define ISA_JOIN(name, level) ISA_JOIN_(name, level)
#define FOR_ISA(name) ISA_JOIN(name, KERNEL_ISA)

#if defined(__x86_64__)
#define DECLARE_PORTABLE(type, name) extern const type name##_generic, name##_avx2, name##_avx512bw
#define DECLARE_DOT(type, name) DECLARE_PORTABLE(type, name), name##_avxvnni, name##_avx512
#define PICK_PORTABLE(name, level) \
    ((level) >= ISA_AVX512_BW ? &name##_avx512bw : (level) == ISA_GENERIC ? &name##_generic : &name##_avx2)
#define PICK_DOT(name, level) \
    ((level) == ISA_AVX512 ? &name##_avx512 : (level) == ISA_AVX_VNNI ? &name##_avxvnni : PICK_PORTABLE(name, level))
#elif defined(__aarch64__)
#define DECLARE_PORTABLE(type, name) extern const type name##_generic, name##_neon
#define DECLARE_DOT(type, name) DECLARE_PORTABLE(type, name), name##_neondot, name##_neoni8mm
#define PICK_PORTABLE(name, level) ((level) == ISA_GENERIC ? &name##_generic : &name##_neon)
#define PICK_DOT(name, level)                     \
    ((level) == ISA_NEON_I8MM  ? &name##_neoni8mm \
     : (level) == ISA_NEON_DOT ? &name##_neondot  \
                               : PICK_PORTABLE(name, level))
#endif
