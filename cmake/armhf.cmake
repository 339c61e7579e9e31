# Cross-compiles for 32-bit Arm with what `scripts/setup --armhf` installs. On an Arm machine, use the release preset.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++)

set(triplet arm-linux-gnueabihf)
set(debian_arch armhf)
set(setup_flag --armhf)
include(${CMAKE_CURRENT_LIST_DIR}/DebianCross.cmake)
