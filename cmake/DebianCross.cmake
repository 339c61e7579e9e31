# What aarch64.cmake and armhf.cmake share. They set `triplet`, `debian_arch` and `setup_flag`.

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L /usr/${triplet})

# Debian's libraries, unpacked and not installed, since installing them can upgrade the host's C library.
set(CMAKE_FIND_ROOT_PATH /opt/ulna-${debian_arch})
if(NOT EXISTS ${CMAKE_FIND_ROOT_PATH}/packages)
  message(FATAL_ERROR "${CMAKE_FIND_ROOT_PATH} does not hold the ${debian_arch} libraries. Run scripts/setup ${setup_flag}")
endif()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
