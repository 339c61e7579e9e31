# What `cmake --install` puts in place. All of it may be moved afterwards.

include(CMakePackageConfigHelpers)

install(TARGETS ulna ulna-static EXPORT ulna)
install(DIRECTORY include/ulna TYPE INCLUDE)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/ulna)
if(ULNA_TOOLS)
  install(TARGETS ulna-cli)
endif()
if(PROJECT_IS_TOP_LEVEL)
  # So that the targets ulna and ulna-cli are enough for an install.
  add_dependencies(ulna ulna-static)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ulna)
install(EXPORT ulna NAMESPACE ulna:: FILE ulna-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(ulna-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ulna-config-version.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE pc_libdir)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE pc_includedir)
list(TRANSFORM static_libraries REPLACE "^([^-].*)" "-l\\1" OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
configure_file(${CMAKE_CURRENT_LIST_DIR}/ulna.pc.in ulna.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ulna.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
