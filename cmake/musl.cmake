# Builds the library and its C tests against musl, with the cmocka that tools/build_musl_cmocka.sh installs.
set(CMAKE_C_COMPILER musl-gcc)
set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR}/root)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(TOSART_REQUIRE_COMMAND OFF CACHE BOOL "")
