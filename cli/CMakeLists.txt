# The command. Its libraries are linked statically where the system has them so, which lets a wheel carry it.
option(TOSART_REQUIRE_COMMAND "Fail, rather than leave the command out, if its libraries are missing" ON)

find_path(JANSSON_INCLUDE jansson.h)
find_path(MINIZIP_INCLUDE minizip/unzip.h)
find_library(JANSSON NAMES libjansson.a jansson)
find_library(MINIZIP NAMES libminizip.a minizip)
find_library(ZLIB NAMES libz.a z)
if(NOT (JANSSON_INCLUDE AND MINIZIP_INCLUDE AND JANSSON AND MINIZIP AND ZLIB))
    set(advice "The tosart command needs jansson, minizip and zlib: apt install libjansson-dev libminizip-dev zlib1g-dev")
    if(TOSART_REQUIRE_COMMAND)
        message(FATAL_ERROR "${advice}, or build the library alone with -DTOSART_REQUIRE_COMMAND=OFF")
    endif()
    message(WARNING "${advice}")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
add_executable(tosart_command ${sources})
set_target_properties(tosart_command PROPERTIES OUTPUT_NAME tosart)
target_include_directories(tosart_command PRIVATE .)
target_include_directories(tosart_command SYSTEM PRIVATE ${JANSSON_INCLUDE} ${MINIZIP_INCLUDE})
# Beside the public API, the command uses src/os and src/base, whose names tosart_static hides.
target_link_libraries(tosart_command PRIVATE tosart_internal ${JANSSON} ${MINIZIP} ${ZLIB} Threads::Threads m)
# Under this name the command is a drop-in for Arm's. The link is not installed, where it could hide the original.
file(CREATE_LINK tosart ${PROJECT_BINARY_DIR}/tosa_reference_model SYMBOLIC)

if(NOT CMAKE_CROSSCOMPILING)
    set(share ${CMAKE_CURRENT_SOURCE_DIR}/share)
    add_custom_command(
        OUTPUT tosart.1
        COMMAND sh ${share}/make_manual.sh $<TARGET_FILE:tosart_command> ${share}/manual.in tosart.1
        DEPENDS tosart_command share/make_manual.sh share/manual.in
        VERBATIM)
    add_custom_target(manual ALL DEPENDS tosart.1)
endif()
