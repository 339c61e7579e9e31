cmake_minimum_required(VERSION 3.21)
project(ulna VERSION 0.4.0 DESCRIPTION "A neural-network inference engine for TFLite and ONNX models" LANGUAGES CXX)

set(can_run_tests ${PROJECT_IS_TOP_LEVEL})
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  set(can_run_tests OFF)
endif()

option(ULNA_OPENCL "Build the OpenCL backend" ON)
option(ULNA_TFLITE "Read TFLite models" ON)
option(ULNA_ONNX "Read ONNX models, and build graphs from ONNX's operators" ON)
option(ULNA_TOOLS "Build the ulna command" ${PROJECT_IS_TOP_LEVEL})
option(ULNA_PYTHON "Build the Python package" OFF)
option(ULNA_TESTS "Build the tests and the benchmark's worker" ${can_run_tests})
option(ULNA_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
include(cmake/Libraries.cmake)

# A wheel holds neither the libraries nor their headers.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Deb.cmake)
  endif()
endif()

if(ULNA_PYTHON)
  add_subdirectory(python)
endif()

if(ULNA_TESTS AND ULNA_OPENCL AND ULNA_TFLITE AND ULNA_ONNX AND ULNA_TOOLS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
elseif(ULNA_TESTS)
  message(STATUS "Ulna's tests are not built, since they need ULNA_OPENCL, ULNA_TFLITE, ULNA_ONNX and ULNA_TOOLS")
endif()
