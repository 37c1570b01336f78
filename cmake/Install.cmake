include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/runhook)
install(TARGETS runhook runhook_static EXPORT runhook-targets)
install(DIRECTORY include/runhook TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT runhook-targets NAMESPACE runhook:: DESTINATION ${package_dir})

configure_file(cmake/runhook-config.cmake.in runhook-config.cmake @ONLY)
write_basic_package_version_file(runhook-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/runhook-config.cmake
              ${PROJECT_BINARY_DIR}/runhook-config-version.cmake DESTINATION ${package_dir})

# Paths are relative to the file, so that it stays right with `cmake --install --prefix`.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/runhook.pc.in runhook.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/runhook.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
