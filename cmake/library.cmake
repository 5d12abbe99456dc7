# The library: tosart_internal (every symbol, for tests), tosart_static and tosart (shared).
find_package(Threads REQUIRED)

add_library(tosart_settings INTERFACE)
target_include_directories(tosart_settings INTERFACE include src)
target_compile_definitions(tosart_settings INTERFACE TOSART_VERSION="${PROJECT_VERSION}")
set(tosart_system_libraries Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/backends/cpu/kernels/.+/")
include(cmake/opencl_kernels.cmake)
add_library(tosart_objects OBJECT ${sources} ${PROJECT_BINARY_DIR}/opencl_kernels.c)
target_link_libraries(tosart_objects PRIVATE tosart_settings)
set(tosart_object_files $<TARGET_OBJECTS:tosart_objects>)
include(cmake/cpu_kernels.cmake)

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
# Its handler for SIGBUS must outlast a dlclose.
target_link_options(tosart PRIVATE LINKER:-z,nodelete)

foreach(library tosart tosart_static)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE ${tosart_system_libraries})
endforeach()
