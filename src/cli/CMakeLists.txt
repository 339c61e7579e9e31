file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ulna-cli ${sources})
set_target_properties(ulna-cli PROPERTIES OUTPUT_NAME ulna)
target_include_directories(ulna-cli SYSTEM PRIVATE ${ULNA_CLI11_HEADERS} ${ULNA_JSON_HEADERS} ${ULNA_EXIF_HEADERS})
target_include_directories(ulna-cli SYSTEM PRIVATE ${ULNA_STB_HEADERS})
target_link_libraries(ulna-cli PRIVATE ulna-core ${ULNA_EXIF_LIBRARY})
ulna_warnings(ulna-cli)
# These two are mostly library templates that run once, and optimising them would take most of the build's time.
# A toolchain's _FORTIFY_SOURCE would then warn that it has no effect.
if(NOT inherited_flags MATCHES "_FORTIFY_SOURCE")
  set_source_files_properties(main.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
