include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ulna)
install(TARGETS ulna EXPORT ulna)
install(DIRECTORY include/ulna TYPE INCLUDE)
install(EXPORT ulna NAMESPACE ulna:: FILE ulna-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(ulna-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ulna-config-version.cmake DESTINATION ${package_dir})
