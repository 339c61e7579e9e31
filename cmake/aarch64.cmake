# Cross-compiles for 64-bit Arm with what `scripts/setup --cross` installs. On an Arm machine, use the release preset.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
if(CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL "aarch64")
  return()
endif()

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# Debian's arm64 libraries, unpacked and not installed, since installing them can upgrade the host's C library.
set(arm64_root /opt/ulna-arm64)
if(NOT EXISTS ${arm64_root}/packages)
  message(FATAL_ERROR "${arm64_root} does not hold the arm64 libraries. Run scripts/setup --cross")
endif()
set(CMAKE_FIND_ROOT_PATH ${arm64_root})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${arm64_root})
set(ENV{PKG_CONFIG_LIBDIR} ${arm64_root}/usr/lib/aarch64-linux-gnu/pkgconfig)
