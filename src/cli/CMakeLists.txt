file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main[.]cpp$")
# All but the command line, for the fuzz targets too.
add_library(ulna-commands STATIC ${sources})
target_include_directories(ulna-commands SYSTEM PRIVATE ${ULNA_JSON_HEADERS} ${ULNA_EXIF_HEADERS})
target_include_directories(ulna-commands SYSTEM PRIVATE ${ULNA_STB_HEADERS} ${ULNA_MINIZIP_HEADERS} ${ULNA_ZLIB_HEADERS})
target_include_directories(ulna-commands SYSTEM PRIVATE ${ULNA_SNDFILE_HEADERS} ${ULNA_SAMPLERATE_HEADERS})
target_link_libraries(ulna-commands PUBLIC ulna-reports ${ULNA_EXIF_LIBRARY} ${ULNA_MINIZIP_LIBRARY})
target_link_libraries(ulna-commands PRIVATE ${ULNA_SNDFILE_LIBRARY} ${ULNA_SAMPLERATE_LIBRARY})
ulna_warnings(ulna-commands)

add_executable(ulna-cli main.cpp)
set_target_properties(ulna-cli PROPERTIES OUTPUT_NAME ulna)
target_include_directories(ulna-cli SYSTEM PRIVATE ${ULNA_CLI11_HEADERS})
target_link_libraries(ulna-cli PRIVATE ulna-commands)
ulna_warnings(ulna-cli)

# These are mostly library templates that run once, and optimising them would take most of the build's time.
# A toolchain's _FORTIFY_SOURCE would then warn that it has no effect.
if(NOT inherited_flags MATCHES "_FORTIFY_SOURCE")
  set_source_files_properties(main.cpp typed_tensor.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()

if(ULNA_TFLITE)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  ulna_schema_headers(schema_headers ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/tflite_metadata.fbs)
  target_sources(ulna-commands PRIVATE ${schema_headers})
  target_include_directories(ulna-commands SYSTEM PRIVATE ${generated} ${ULNA_FLATBUFFERS_HEADERS})
else()
  set_source_files_properties(tflite_metadata.cpp PROPERTIES COMPILE_DEFINITIONS ULNA_WITHOUT_TFLITE)
endif()
