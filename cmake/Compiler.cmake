# Compiler settings that every target shares. They hold in Ulna's folders only, and leave a parent project alone.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16))
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}, whose C++20 is too incomplete. "
                      "Set CXX to g++ 12, clang++ 19 or a later one, and use a new build folder.")
endif()

# The kernels unroll by hand, so -O3 only costs compile time and size.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  message(STATUS "There is no build type, so Ulna is compiled as for Release")
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
endif()

# g++ would otherwise fuse a multiply and an add, and instruction sets would round differently.
add_compile_options(-ffp-contract=off)

# Two of a builder's own settings are undone. Fast math would lose NaNs and the kernels' exact rounding, and with
# link-time optimisation the static library could not hide its insides.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
get_directory_property(inherited_flags COMPILE_OPTIONS)
list(APPEND inherited_flags ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}})
if(inherited_flags MATCHES "-Ofast|-ffast-math")
  message(STATUS "Ulna is compiled without fast math")
  add_compile_options(-fno-fast-math "SHELL:-ffp-contract=off")
endif()
if(inherited_flags MATCHES "-flto")
  add_compile_options(-fno-lto)
endif()
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_${build_type} OFF)

# The compiler is asked, since CMAKE_SYSTEM_PROCESSOR is aarch64 also for a 32-bit system on a 64-bit kernel.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" ULNA_IS_X86_64)
if(NOT ULNA_IS_X86_64)
  check_cxx_symbol_exists(__aarch64__ "" ULNA_IS_AARCH64)
endif()

# What the libraries need besides the C++ runtime.
set(system_libraries -pthread ${CMAKE_DL_LIBS})
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # Without it, stat fails on a file whose inode has a large number.
  add_compile_definitions(_FILE_OFFSET_BITS=64)
  add_compile_options(-Wno-psabi)
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("#include <atomic>\nstd::atomic<long long> n;\nint main() { return ++n; }" ULNA_HAS_ATOMIC_64)
  if(NOT ULNA_HAS_ATOMIC_64)
    list(APPEND system_libraries atomic)
  endif()
endif()

find_program(ULNA_CCACHE ccache)
if(ULNA_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${ULNA_CCACHE})
endif()

function(ulna_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor>)
  if(ULNA_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  elseif(inherited_flags MATCHES "-Werror(;| |$)")
    # Ulna is not written to a parent project's warnings.
    target_compile_options(${target} PRIVATE -Wno-error)
  endif()
endfunction()
