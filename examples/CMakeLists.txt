foreach(example classify build_model)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE tosart_static)
endforeach()

# A plug-in needs tosart's headers, but none of its code.
add_library(leaky_relu_plugin MODULE leaky_relu_plugin.c)
target_include_directories(leaky_relu_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(leaky_relu_plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
