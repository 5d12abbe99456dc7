# find_package(tosart) gives tosart::tosart (shared) and tosart::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tosart-targets.cmake)
