# Arm NN's interfaces, on Ulna's public API. All of it installs as the component "armnn".

set(compat_dir ${CMAKE_CURRENT_SOURCE_DIR})
set(compat_generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_target(ulna-compat)

# Nothing here is hot, and -O2 takes longer to compile.
string(REPLACE "-O2" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# A build of Ulna's own targets alone can be installed too. This must be the first rule of the folder.
install(CODE "if(NOT CMAKE_INSTALL_COMPONENT AND NOT EXISTS \"$<TARGET_FILE:armnn>\")
                message(STATUS \"Arm NN's interfaces are not installed, since the target ulna-compat is not built\")
                return()
              endif()" COMPONENT armnn)

# The version that include/FOLDER/Version.hpp states, as MAJOR.MINOR.
function(ulna_compat_version variable folder)
  file(STRINGS ${compat_dir}/include/${folder}/Version.hpp line REGEX "_VERSION \"")
  string(REGEX MATCH "[0-9]+[.][0-9]+" version "${line}")
  set(${variable} ${version} PARENT_SCOPE)
endfunction()

# Makes a library or a program a part of the component. It finds the libraries wherever the prefix is moved.
function(ulna_compat_target target)
  ulna_warnings(${target})
  add_dependencies(ulna-compat ${target})
  target_include_directories(${target} PRIVATE ${compat_dir}/src)
  target_link_libraries(${target} PRIVATE ulna ${system_libraries})
  get_target_property(type ${target} TYPE)
  set(rpath $ORIGIN)
  if(type STREQUAL "EXECUTABLE")
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE path)
    string(APPEND rpath /${path})
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${rpath})
  install(TARGETS ${target} EXPORT armnn COMPONENT armnn)
endfunction()

# A shared library with the version of the headers in include/FOLDER. It exports what exports.map lists.
function(ulna_compat_library target folder)
  add_library(${target} SHARED ${ARGN})
  add_library(Armnn::${target} ALIAS ${target})
  ulna_compat_version(version ${folder})
  string(REGEX MATCH "^[0-9]+" major ${version})
  set_target_properties(${target} PROPERTIES VERSION ${version} SOVERSION ${major} CXX_VISIBILITY_PRESET default
                                             LINK_DEPENDS ${compat_dir}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${compat_dir}/exports.map)
  if(NOT target STREQUAL "armnn")
    target_link_libraries(${target} PUBLIC armnn)
  endif()
  ulna_compat_target(${target})
endfunction()

set(formats ${PROJECT_SOURCE_DIR}/src/formats)
ulna_schema_headers(schema_headers ${compat_generated} EMBED ${formats}/armnn/armnn_schema.fbs
                    ${formats}/tflite/tflite_schema.fbs)
# For a target that includes those headers to link.
add_library(ulna-compat-schemas INTERFACE ${schema_headers})
target_include_directories(ulna-compat-schemas SYSTEM INTERFACE ${compat_generated} ${ULNA_FLATBUFFERS_HEADERS})

# Each folder is compiled as one file, since reading the standard headers is most of the work.
ulna_compat_library(armnn armnn)
set_target_properties(armnn PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder basics network file runtime)
  file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  target_sources(armnn PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
add_library(Armnn::Armnn ALIAS armnn)
set_target_properties(armnn PROPERTIES EXPORT_NAME Armnn)
target_link_libraries(armnn PRIVATE ulna-compat-schemas)
target_compile_features(armnn INTERFACE cxx_std_14)
target_include_directories(armnn PUBLIC $<BUILD_INTERFACE:${compat_dir}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

ulna_compat_library(armnnTfLiteParser armnnTfLiteParser src/parsers/tflite_parser.cpp)
target_link_libraries(armnnTfLiteParser PRIVATE ulna-compat-schemas)
ulna_compat_library(armnnOnnxParser armnnOnnxParser src/parsers/onnx_parser.cpp)
# As in Arm NN, libarmnnSerializer is enough to read files too.
ulna_compat_library(armnnSerializer armnn src/parsers/serializer.cpp src/parsers/deserializer.cpp)
set_target_properties(armnnSerializer PROPERTIES UNITY_BUILD ON)
ulna_compat_library(armnnDeserializer armnn src/parsers/deserializer.cpp)
add_subdirectory(delegate)
add_subdirectory(execute_network)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/armnn)
ulna_compat_version(version armnn)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ArmnnConfigVersion.cmake VERSION ${version}.0 COMPATIBILITY AnyNewerVersion)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT armnn)
install(EXPORT armnn NAMESPACE Armnn:: FILE ArmnnTargets.cmake DESTINATION ${package_dir} COMPONENT armnn)
install(FILES ArmnnConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/ArmnnConfigVersion.cmake DESTINATION ${package_dir}
        COMPONENT armnn)
