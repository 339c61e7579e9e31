# A user's project in C alone. It uses an installed Ulna, or the sources in ULNA_SOURCES.
cmake_minimum_required(VERSION 3.21)
project(classify LANGUAGES C)

if(ULNA_SOURCES)
  include(FetchContent)
  FetchContent_Declare(ulna SOURCE_DIR ${ULNA_SOURCES} BINARY_DIR ${PROJECT_BINARY_DIR}/ulna)
  FetchContent_MakeAvailable(ulna)
else()
  find_package(ulna 0.5 REQUIRED)
endif()

add_executable(classify ${EXAMPLE})
target_link_libraries(classify PRIVATE ulna::ulna stb)

add_executable(classify-static ${EXAMPLE})
target_link_libraries(classify-static PRIVATE ulna::static stb)
