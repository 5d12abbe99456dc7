add_executable(classify classify.c)
target_link_libraries(classify PRIVATE tosart_static)

# A plug-in needs tosart's headers, but none of its code.
add_library(leaky_relu_plugin MODULE leaky_relu_plugin.c)
target_include_directories(leaky_relu_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(leaky_relu_plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
