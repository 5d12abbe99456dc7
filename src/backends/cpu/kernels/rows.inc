/* The rows that fill a kernel_table, in order: ROW(installer, the features that it needs, where it is faster). */
ROW(install_portable_generic, 0, EVERYWHERE)
ROW(install_dot_generic, 0, EVERYWHERE)
#if defined(__x86_64__)
ROW(install_portable_avx2, FEATURE_AVX2, EVERYWHERE)
ROW(install_dot_avx2, FEATURE_AVX2, EVERYWHERE)
ROW(install_dot_avxvnni, FEATURE_AVX2 | FEATURE_AVX_VNNI, EVERYWHERE)
ROW(install_portable_avx512bw, FEATURE_AVX512, EVERYWHERE)
ROW(install_dot_avx512bw, FEATURE_AVX512, EVERYWHERE)
ROW(install_dot_avx512, FEATURE_AVX512 | FEATURE_AVX512_VNNI, EVERYWHERE)
ROW(install_table_avx512vbmi, FEATURE_AVX512 | FEATURE_AVX512_VBMI, EVERYWHERE)
ROW(install_gemm_bf16_avx512bf16, FEATURE_AVX512 | FEATURE_AVX512_BF16, ON_AMD)
/* Each kernel on a matrix unit needs one on vectors to fall back on. */
ROW(install_gemm_bf16_avx512bf16, FEATURE_AVX512 | FEATURE_AVX512_BF16 | FEATURE_AMX, EVERYWHERE)
ROW(install_unit_amx, FEATURE_AVX512 | FEATURE_AVX512_BF16 | FEATURE_AMX, EVERYWHERE)
#else
ROW(install_portable_neon, FEATURE_NEON, EVERYWHERE)
ROW(install_dot_neon, FEATURE_NEON, EVERYWHERE)
ROW(install_dot_neondot, FEATURE_NEON_DOT, EVERYWHERE)
ROW(install_dot_neoni8mm, FEATURE_NEON_DOT | FEATURE_NEON_I8MM, EVERYWHERE)
#endif
