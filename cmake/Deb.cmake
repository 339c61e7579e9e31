# `cpack` in the build folder makes one .deb of all that is installed, but for Arm NN's interfaces, whose files
# would clash with Debian's packages of Arm NN.

if(ULNA_IS_X86_64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
elseif(ULNA_IS_AARCH64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
elseif(CMAKE_LIBRARY_ARCHITECTURE STREQUAL "arm-linux-gnueabihf")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE armhf)
endif()

# dpkg-shlibdeps knows only the libraries of the machine that builds. These are the toolchain's own versions, which hold
# for a cross build too. A type's size is how CMake reads a number without running a program.
include(CheckTypeSize)
set(CMAKE_EXTRA_INCLUDE_FILES cstdlib)
check_type_size("char[__GLIBC_MINOR__]" ULNA_GLIBC_MINOR LANGUAGE CXX BUILTIN_TYPES_ONLY)
check_type_size("char[_GLIBCXX_RELEASE]" ULNA_LIBSTDCXX LANGUAGE CXX BUILTIN_TYPES_ONLY)
unset(CMAKE_EXTRA_INCLUDE_FILES)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.${ULNA_GLIBC_MINOR}), libgcc-s1, libstdc++6 (>= ${ULNA_LIBSTDCXX})")
if("atomic" IN_LIST system_libraries)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libatomic1")
endif()
if(ULNA_TOOLS)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libexif12, libminizip1, libsamplerate0, libsndfile1")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS graphviz)
endif()
if(ULNA_OPENCL)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, opencl-icd")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};ulna;Unspecified;/")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_PACKAGE_CONTACT "The Ulna project")
set(CPACK_PACKAGE_DESCRIPTION "Ulna runs trained neural networks on a CPU or an OpenCL GPU, from C, C++ or a shell.")
set(CPACK_STRIP_FILES ON)
include(CPack)
