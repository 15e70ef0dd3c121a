include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/shapeline")
write_basic_package_version_file(shapeline-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(EXPORT shapeline NAMESPACE shapeline:: FILE shapeline-targets.cmake
        DESTINATION "${package_dir}")
configure_file(cmake/shapeline-config.cmake.in shapeline-config.cmake @ONLY)
install(FILES cmake/system_libraries.cmake
              "${PROJECT_BINARY_DIR}/shapeline-config.cmake"
              "${PROJECT_BINARY_DIR}/shapeline-config-version.cmake"
        DESTINATION "${package_dir}")
install(FILES shapeline.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/shapeline")
file(GLOB storage_headers CONFIGURE_DEPENDS storage/*.h)
install(FILES ${storage_headers}
        DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/shapeline/storage")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
