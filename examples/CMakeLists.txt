# The C++ and C examples. It builds alone against an installed Ulna, and as a part of Ulna's tests.
cmake_minimum_required(VERSION 3.21)
project(ulna-examples LANGUAGES C CXX)

if(NOT TARGET ulna::ulna)
  find_package(ulna REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(STB REQUIRED IMPORTED_TARGET stb)

add_executable(classify-cpp cpp/classify.cpp)
target_link_libraries(classify-cpp PRIVATE ulna::ulna PkgConfig::STB)

add_executable(classify-c c/classify.c)
target_link_libraries(classify-c PRIVATE ulna::ulna PkgConfig::STB)
