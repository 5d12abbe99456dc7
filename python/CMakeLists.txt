# The Python package's shared library. ${PROJECT_BINARY_DIR}/python is importable without installing.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tosart)

add_library(tosart_python MODULE native/call.c ${tosart_object_files})
target_include_directories(tosart_python PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tosart_python PRIVATE ${tosart_system_libraries})
set_target_properties(tosart_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tosart tosart/*.py)
foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tosart/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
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
