# Cross-compiles for 64-bit Arm with what `scripts/setup --cross` installs. On an Arm machine, use the release preset.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
if(CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL "aarch64")
  return()
endif()

set(triplet aarch64-linux-gnu)
set(debian_arch arm64)
set(setup_flag --cross)
include(${CMAKE_CURRENT_LIST_DIR}/DebianCross.cmake)
