find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)
find_package(FlatBuffers REQUIRED)
find_path(ULNA_OPENCL_HEADERS CL/cl.h ONLY_CMAKE_FIND_ROOT_PATH REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp graph/*.cpp formats/*.cpp backends/*.cpp passes/*.cpp runtime/*.cpp c_api/*.cpp)
list(FILTER sources EXCLUDE REGEX "/backends/cpu/kernels/")
file(GLOB schemas CONFIGURE_DEPENDS formats/*/*.fbs)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
find_program(ULNA_FLATC flatc REQUIRED)
foreach(schema ${schemas})
  cmake_path(GET schema STEM stem)
  add_custom_command(
    OUTPUT ${generated}/${stem}_generated.h
    COMMAND ${ULNA_FLATC} --cpp --scoped-enums -o ${generated} ${schema}
    DEPENDS ${schema})
  list(APPEND sources ${generated}/${stem}_generated.h)
endforeach()

file(GLOB opencl_kernels CONFIGURE_DEPENDS backends/opencl/kernels/*.cl)
add_custom_command(
  OUTPUT ${generated}/opencl_sources.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/backends/opencl/kernels -DOUTPUT=${generated}/opencl_sources.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  DEPENDS ${opencl_kernels} ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
list(APPEND sources ${generated}/opencl_sources.cpp)

# The CPU kernels are compiled once for each instruction set, and chosen at run time.
function(ulna_kernels isa)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" HEADER "SOURCES;FLAGS")
  add_library(ulna-${isa} OBJECT ${arg_SOURCES})
  target_include_directories(ulna-${isa} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(ulna-${isa} PRIVATE ULNA_SIMD=${isa} ULNA_SIMD_HEADER="backends/cpu/simd/${arg_HEADER}")
  target_compile_options(ulna-${isa} PRIVATE -fno-math-errno -falign-loops=32 ${arg_FLAGS})
  ulna_warnings(ulna-${isa})
  set(kernel_objects ${kernel_objects} $<TARGET_OBJECTS:ulna-${isa}> PARENT_SCOPE)
endfunction()

file(GLOB kernels CONFIGURE_DEPENDS backends/cpu/kernels/*.cpp)
ulna_kernels(portable HEADER portable.hpp SOURCES ${kernels})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi2)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  ulna_kernels(avx2 HEADER avx2.hpp SOURCES ${kernels} FLAGS ${avx2})
  ulna_kernels(avx512 HEADER avx512.hpp SOURCES ${kernels} FLAGS ${avx512})
  ulna_kernels(avx512vnni HEADER avx512.hpp SOURCES backends/cpu/kernels/gemm_int.cpp FLAGS ${avx512} -mavx512vnni)
  ulna_kernels(avxvnni HEADER avx2.hpp SOURCES backends/cpu/kernels/gemm_int.cpp FLAGS ${avx2} -mavxvnni)
  ulna_kernels(avx512bf16 HEADER avx512.hpp SOURCES backends/cpu/kernels/x86/gemm_bfloat.cpp FLAGS ${avx512} -mavx512bf16)
  ulna_kernels(amx HEADER avx512.hpp SOURCES backends/cpu/kernels/x86/gemm_amx.cpp FLAGS ${avx512} -mamx-tile -mamx-int8 -mamx-bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Scheduling before registers are allocated makes g++ copy and spill a tile's sums.
  set(neon $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  ulna_kernels(neon HEADER neon.hpp SOURCES ${kernels} FLAGS ${neon} -march=armv8-a)
  ulna_kernels(neondot HEADER neon.hpp SOURCES backends/cpu/kernels/gemm_int.cpp FLAGS ${neon} -march=armv8.2-a+dotprod)
  ulna_kernels(neoni8mm HEADER neon.hpp SOURCES backends/cpu/kernels/gemm_int.cpp FLAGS ${neon} -march=armv8.2-a+dotprod+i8mm)
  ulna_kernels(neonfp16 HEADER neon.hpp SOURCES backends/cpu/kernels/arm/gemm_half.cpp FLAGS ${neon} -march=armv8.2-a+fp16)
  ulna_kernels(neonbf16 HEADER neon.hpp SOURCES backends/cpu/kernels/arm/gemm_bfloat.cpp FLAGS ${neon} -march=armv8.2-a+bf16)
endif()

# Everything, with its private headers: for the command and the tests.
add_library(ulna-core STATIC ${sources} ${kernel_objects})
target_include_directories(ulna-core PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(ulna-core SYSTEM PUBLIC ${generated} ${ULNA_OPENCL_HEADERS})
target_link_libraries(ulna-core PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
set_property(SOURCE runtime/model.cpp PROPERTY COMPILE_DEFINITIONS ULNA_VERSION="${PROJECT_VERSION}")
ulna_warnings(ulna-core)

# The same objects, exporting only the public API.
add_library(ulna SHARED $<TARGET_OBJECTS:ulna-core> ${kernel_objects})
add_library(ulna::ulna ALIAS ulna)
target_include_directories(ulna PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ulna PUBLIC cxx_std_20)
target_link_libraries(ulna PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(ulna PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The cache of packed weights tells builds apart by this.
target_link_options(ulna-core INTERFACE LINKER:--build-id)
target_link_options(ulna PRIVATE LINKER:--build-id)

add_subdirectory(cli)
