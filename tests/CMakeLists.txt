# Each unit/test_*.c is a cmocka program, linked with the library's internals and with support/.
find_library(CMOCKA cmocka REQUIRED)
find_path(CMOCKA_INCLUDE cmocka.h REQUIRED)
# Tests spell out graphs with short initialisers.
add_compile_options(-Wno-missing-field-initializers)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE})
target_link_libraries(test_support PUBLIC tosart_internal)

function(add_cmocka_tests folder support)
    file(GLOB tests CONFIGURE_DEPENDS ${folder}/test_*.c)
    foreach(source ${tests})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
        target_link_libraries(${name} PRIVATE ${support} ${CMOCKA})
        add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endforeach()
endfunction()
add_cmocka_tests(unit test_support)

add_subdirectory(kernels)

foreach(page operators_page tflite_operators_page)
    add_executable(${page} ../tools/${page}.c)
    target_link_libraries(${page} PRIVATE tosart_internal)
endforeach()

add_subdirectory(fuzz)
add_subdirectory(random_graphs)
add_executable(scaling scaling/main.c)
target_link_libraries(scaling PRIVATE test_support)

# The Python tests start the programs of a cross build through this.
file(WRITE ${PROJECT_BINARY_DIR}/emulator.txt "${CMAKE_CROSSCOMPILING_EMULATOR}")

# Each faults/test_*.c runs the harness's cases, with faults/allocator.c between the library and the system.
add_library(fault_support OBJECT faults/allocator.c faults/sample.c)
target_link_libraries(fault_support PUBLIC kernel_cases)
target_link_options(fault_support INTERFACE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=free,--wrap=mmap,--wrap=munmap,--wrap=qsort
    LINKER:--wrap=pthread_create,--wrap=pthread_join)
add_cmocka_tests(faults fault_support)

add_library(opencl_spy MODULE opencl/spy.c)
target_link_libraries(opencl_spy PRIVATE ${CMAKE_DL_LIBS})
