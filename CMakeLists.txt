cmake_minimum_required(VERSION 3.21)
project(ulna VERSION 0.4.0 DESCRIPTION "A neural-network inference engine for TFLite and ONNX models" LANGUAGES CXX)

option(ULNA_WERROR "Treat warnings as errors" OFF)
option(ULNA_TESTS "Build the tests and the benchmark's worker" ${PROJECT_IS_TOP_LEVEL})
option(ULNA_PYTHON "Build the Python package" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)

if(ULNA_PYTHON)
  add_subdirectory(python)
endif()

if(ULNA_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
