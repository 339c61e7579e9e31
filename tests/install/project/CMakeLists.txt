# A user's project in C++. It uses an installed Ulna, or the sources in ULNA_SOURCES.
cmake_minimum_required(VERSION 3.21)
project(classify LANGUAGES CXX)

if(ULNA_SOURCES)
  set(flags_before "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE} ${CMAKE_BUILD_TYPE} ${CMAKE_CXX_STANDARD}")
  add_subdirectory(${ULNA_SOURCES} ulna)
  if(NOT flags_before STREQUAL "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE} ${CMAKE_BUILD_TYPE} ${CMAKE_CXX_STANDARD}")
    message(FATAL_ERROR "Ulna changed its parent's flags")
  endif()
  if(TARGET ulna-cli OR TARGET ulna-tests OR DEFINED CACHE{ULNA_CLI11_HEADERS})
    message(FATAL_ERROR "Ulna builds more than its libraries")
  endif()
else()
  find_package(ulna 0.5 REQUIRED)
endif()

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE ulna::ulna)

add_executable(classify-static classify.cpp own_copies.cpp)
target_link_libraries(classify-static PRIVATE ulna::static)
