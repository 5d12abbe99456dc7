# The reader is the command's.
set(cli ${PROJECT_SOURCE_DIR}/cli)
target_include_directories(fuzz_npy PRIVATE ${cli})
if(TOSART_FUZZ)
    target_sources(fuzz_npy PRIVATE ${cli}/arrays/npy_header.c ${cli}/arrays/npy_elements.c ${cli}/common/report.c
                                    ${cli}/common/progress.c)
endif()
