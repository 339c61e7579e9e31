# A toolchain file as Yocto and Buildroot write them: a sysroot, flags for one processor, no build type and no emulator.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER $ENV{TOOLCHAIN}g++)
set(CMAKE_SYSROOT $ENV{SYSROOT})
set(CMAKE_CXX_FLAGS "-mcpu=cortex-a53+crc -mbranch-protection=standard -fstack-protector-strong -D_FORTIFY_SOURCE=2 -O1 -flto"
    CACHE STRING "")
set(CMAKE_SHARED_LINKER_FLAGS "-Wl,-O1 -Wl,--as-needed -Wl,--gc-sections -Wl,-z,relro,-z,now,-z,defs" CACHE STRING "")

cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH binutils)
set(CMAKE_FIND_ROOT_PATH $ENV{SYSROOT} $ENV{HOST_TOOLS} ${binutils})
set(CMAKE_PROGRAM_PATH $ENV{HOST_TOOLS}/bin)
foreach(kind PROGRAM LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(FETCHCONTENT_FULLY_DISCONNECTED ON)
