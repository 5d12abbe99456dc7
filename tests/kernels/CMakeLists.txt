file(GLOB cases CONFIGURE_DEPENDS *cases.c)
add_library(kernel_cases STATIC ${cases})
target_link_libraries(kernel_cases PUBLIC test_support)

# The matrix kernels of x86/ are compiled again in plain C, over models of their instructions, so that every machine
# tests them.
file(GLOB modelled CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backends/cpu/kernels/x86/gemm_*.c)
list(TRANSFORM modelled REPLACE ".*/(.+)[.]c" "ROW(install_\\1_modelled)" OUTPUT_VARIABLE rows)
list(JOIN rows "\n" rows)
file(GENERATE OUTPUT modelled_rows.inc CONTENT "${rows}\n")
add_library(modelled_kernels OBJECT modelled/rows.c modelled/amx.c ${modelled}
                                    ${PROJECT_SOURCE_DIR}/src/backends/cpu/kernels/x86/amx_kernels.c)
target_link_libraries(modelled_kernels PUBLIC test_support)
target_include_directories(modelled_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(modelled_kernels PRIVATE KERNEL_ISA=modelled KERNEL_MODELLED KERNEL_GENERIC VECTOR_BYTES=16)
target_compile_options(modelled_kernels PRIVATE -fno-strict-aliasing
                       -include ${CMAKE_CURRENT_SOURCE_DIR}/modelled/instructions.h)
target_link_options(modelled_kernels INTERFACE LINKER:--wrap=kernel_table_fill)

add_executable(kernel_harness main.c guarded_run.c coverage.c)
set_target_properties(kernel_harness PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(kernel_harness PRIVATE kernel_cases modelled_kernels)
target_link_options(kernel_harness PRIVATE LINKER:--wrap=kernel_table_instruction)
# Emulation and sanitizers are slow, so they get fewer graphs.
if(CMAKE_CROSSCOMPILING)
    set(fewer --seeds=30)
elseif(TOSART_SANITIZE)
    set(fewer --seeds=100)
endif()
add_test(NAME kernels COMMAND kernel_harness ${fewer})

add_cmocka_tests(modelled modelled_kernels)
