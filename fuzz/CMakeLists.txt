# The fuzz targets, for the preset "fuzz". Other builds only know how to compile them, for the linters.

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(formats ${PROJECT_SOURCE_DIR}/src/formats)
ulna_schema_headers(schema_headers ${generated} EMBED ${formats}/armnn/armnn_schema.fbs
                    ${formats}/tflite/tflite_schema.fbs ${CMAKE_CURRENT_SOURCE_DIR}/structure/onnx.fbs)

add_custom_target(ulna-fuzz)
function(ulna_fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL targets/${name}.cpp ${arg_SOURCES})
  target_include_directories(fuzz-${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(fuzz-${name} SYSTEM PRIVATE ${generated} ${ULNA_FLATBUFFERS_HEADERS} ${ULNA_PROTOZERO_HEADERS})
  # Only Ulna's own branches should count as coverage.
  target_compile_options(fuzz-${name} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link>)
  target_link_libraries(fuzz-${name} PRIVATE ${arg_LIBRARIES})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  ulna_warnings(fuzz-${name})
  add_dependencies(ulna-fuzz fuzz-${name})
endfunction()

file(GLOB structure CONFIGURE_DEPENDS structure/*.cpp)
ulna_fuzz_target(model SOURCES exercise.cpp arm_nn.cpp LIBRARIES ulna armnnTfLiteParser armnnOnnxParser armnnSerializer)
ulna_fuzz_target(structured SOURCES exercise.cpp ${structure} ${schema_headers} LIBRARIES ulna flatbuffers)
set(compat ${PROJECT_SOURCE_DIR}/compat)
add_library(ulna-fuzz-tensor-files STATIC EXCLUDE_FROM_ALL ${compat}/execute_network/tensor_files.cpp)
target_include_directories(ulna-fuzz-tensor-files PUBLIC ${compat}/execute_network PRIVATE ${compat}/src)
target_link_libraries(ulna-fuzz-tensor-files PUBLIC armnn PRIVATE ulna)
ulna_fuzz_target(inputs LIBRARIES ulna-commands ulna-fuzz-tensor-files)
ulna_fuzz_target(metadata LIBRARIES ulna-commands)
ulna_fuzz_target(cache LIBRARIES ulna-core)
