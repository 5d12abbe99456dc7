# The library: tosart_internal (every symbol, for tests), tosart_static and tosart (shared).
find_package(Threads REQUIRED)

add_library(tosart_settings INTERFACE)
target_include_directories(tosart_settings INTERFACE include src)
target_compile_definitions(tosart_settings INTERFACE TOSART_VERSION="${PROJECT_VERSION}")
set(tosart_system_libraries Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
include(cmake/opencl_kernels.cmake)
add_library(tosart_objects OBJECT ${sources} ${PROJECT_BINARY_DIR}/opencl_kernels.c)
target_link_libraries(tosart_objects PRIVATE tosart_settings)
set(tosart_object_files $<TARGET_OBJECTS:tosart_objects>)

# Compiles src/kernels/<level>/ and the given shared folders for one instruction-set level.
function(add_kernels level folders)
    list(APPEND folders ${level})
    list(TRANSFORM folders REPLACE "(.+)" "src/kernels/\\1/*.c")
    file(GLOB sources CONFIGURE_DEPENDS ${folders})
    if(NOT sources)
        return()
    endif()
    string(TOUPPER ${level} upper)
    add_library(tosart_${level} OBJECT ${sources})
    target_link_libraries(tosart_${level} PRIVATE tosart_settings)
    target_compile_definitions(tosart_${level} PRIVATE KERNEL_ISA=${level} KERNEL_${upper})
    target_compile_options(tosart_${level} PRIVATE -fno-math-errno -fno-strict-aliasing ${ARGN})
    set(tosart_object_files ${tosart_object_files} $<TARGET_OBJECTS:tosart_${level}> PARENT_SCOPE)
endfunction()

add_kernels(generic "portable;dot")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mfma -mf16c)
    add_kernels(avx2 "portable;dot" ${avx2})
    add_kernels(avxvnni dot ${avx2} -mavxvnni)
    set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    add_kernels(avx512bw "portable;dot" ${avx512})
    add_kernels(avx512 dot ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    # gcc would move a step's loads to its start, and spill the sums to make room.
    set_source_files_properties(src/kernels/portable/gemm_floats.c src/kernels/dot/gemm_integers.c
                                PROPERTIES COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
    add_kernels(neon "portable;dot")
    add_kernels(neondot dot -march=armv8.2-a+dotprod)
    add_kernels(neoni8mm dot -march=armv8.2-a+dotprod+i8mm)
else()
    message(FATAL_ERROR "tosart supports x86-64 and AArch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

add_library(tosart_internal STATIC EXCLUDE_FROM_ALL ${tosart_object_files})
target_link_libraries(tosart_internal PUBLIC tosart_settings ${tosart_system_libraries})

# One object whose internal names are local, so that they cannot clash with a user's.
add_custom_command(
    OUTPUT tosart.o
    COMMAND ${CMAKE_LINKER} -r -o tosart.o ${tosart_object_files}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden tosart.o
    DEPENDS tosart_internal
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(tosart_static STATIC ${PROJECT_BINARY_DIR}/tosart.o)
set_target_properties(tosart_static PROPERTIES OUTPUT_NAME tosart LINKER_LANGUAGE C)

add_library(tosart SHARED ${tosart_object_files})
set_target_properties(tosart PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

foreach(library tosart tosart_static)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE ${tosart_system_libraries})
endforeach()
