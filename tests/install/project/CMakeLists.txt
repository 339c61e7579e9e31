# A user's project, which .ci/full builds against an installed Ulna.
cmake_minimum_required(VERSION 3.21)
project(classify LANGUAGES CXX)

find_package(ulna REQUIRED)
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE ulna::ulna)
