# Each NAME.c is a libFuzzer target, fuzz_NAME; NAME.cmake, if there is one, adds to it. See fuzz.mk.
option(TOSART_FUZZ "Build the fuzzers, which need clang" OFF)

if(TOSART_FUZZ)
    # The kernels keep the sanitizers but give no feedback: it would only slow them down.
    target_compile_options(tosart_objects PRIVATE -fsanitize=fuzzer-no-link)
endif()

file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    if(TOSART_FUZZ)
        add_executable(fuzz_${name} ${source})
        target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        # Compiled all the same, so that it stays in step with the library.
        add_library(fuzz_${name} OBJECT ${source})
    endif()
    target_link_libraries(fuzz_${name} PRIVATE tosart_internal)
    include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)
endforeach()
