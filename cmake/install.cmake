# What `cmake --install` puts in place. Every path is relative, so the installed tree may be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(tosart_static PROPERTIES EXPORT_NAME static)
install(TARGETS tosart tosart_static EXPORT tosart INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tosart TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tosart)
install(EXPORT tosart NAMESPACE tosart:: FILE tosart-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tosart-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tosart-config.cmake ${PROJECT_BINARY_DIR}/tosart-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tosart.pc.in tosart.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tosart.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET tosart_command)
    install(TARGETS tosart_command)
    install(FILES cli/share/completion.bash RENAME tosart
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES cli/share/completion.zsh RENAME _tosart DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()
if(TARGET manual)
    install(FILES ${PROJECT_BINARY_DIR}/cli/tosart.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
