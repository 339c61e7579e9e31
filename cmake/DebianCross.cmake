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

# The command's libraries need others there. Unlike RUNPATH, the older RPATH serves a library's own search too.
set(CMAKE_BUILD_RPATH ${CMAKE_FIND_ROOT_PATH}/usr/lib/${triplet} ${CMAKE_FIND_ROOT_PATH}/lib/${triplet})
list(JOIN CMAKE_BUILD_RPATH ":" library_folders)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${library_folders} -Wl,--disable-new-dtags")
