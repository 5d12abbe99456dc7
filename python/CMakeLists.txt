# The Python package's extension module. ${PROJECT_BINARY_DIR}/python is importable without installing.
# It keeps to CPython's stable ABI, so any Python's headers from 3.10 on give a module that all of them can import.
include(CheckIncludeFile)
if(NOT CMAKE_CROSSCOMPILING OR SKBUILD)
    find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(Python_FOUND)
    set(CMAKE_REQUIRED_INCLUDES ${Python_INCLUDE_DIRS})
    check_include_file(Python.h TOSART_HAS_PYTHON_H)
endif()
if(NOT TOSART_HAS_PYTHON_H)
    unset(TOSART_HAS_PYTHON_H CACHE)
    if(SKBUILD)
        message(FATAL_ERROR "The package needs Python's headers. On Debian or Ubuntu: apt install python3-dev")
    endif()
    message(STATUS "Leaving out the Python package, which needs Python's headers")
    return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/tosart)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(tosart_python MODULE ${sources} ${tosart_object_files})
target_include_directories(tosart_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(tosart_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(tosart_python PRIVATE tosart_settings ${tosart_system_libraries})
set_target_properties(tosart_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} OUTPUT_NAME _native PREFIX ""
                                               SUFFIX .abi3.so)

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tosart tosart/*.py)
foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tosart/${module} ${package}/${module} SYMBOLIC)
endforeach()

# tosart.executorch compiles the delegate on request, against the public headers.
file(MAKE_DIRECTORY ${package}/delegate)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/delegate/tosa_backend.cpp ${package}/delegate/tosa_backend.cpp SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/delegate/include SYMBOLIC)

if(SKBUILD)
    install(DIRECTORY delegate/ ${PROJECT_SOURCE_DIR}/include DESTINATION tosart/delegate COMPONENT python)
    install(TARGETS tosart_python LIBRARY DESTINATION tosart COMPONENT python)
    if(TARGET tosart_command)
        add_dependencies(tosart_python tosart_command)
        install(PROGRAMS $<TARGET_FILE:tosart_command> DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
        # The command holds a copy of jansson, whose licence asks for its notice to go along.
        install(FILES /usr/share/doc/libjansson-dev/copyright RENAME jansson
                DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python OPTIONAL)
    else()
        install(PROGRAMS missing-command.sh RENAME tosart DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
    endif()
endif()
