set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     core/*.cpp graph/*.cpp formats/*.cpp backends/*.cpp passes/*.cpp runtime/*.cpp diagnosis/*.cpp c_api/*.cpp)
list(FILTER sources EXCLUDE REGEX "^backends/cpu/kernels/")
set(headers ${ULNA_XXHASH_HEADERS})

# A part that is left out gives way to its file in absent/, which defines the same functions, and refuses.
macro(ulna_leave_out part pattern)
  list(FILTER sources EXCLUDE REGEX "^(${pattern})")
  list(APPEND sources absent/${part}.cpp)
endmacro()

# The formats that are FlatBuffers.
foreach(format tflite armnn)
  string(TOUPPER ULNA_${format} wanted)
  if(${wanted})
    ulna_schema_headers(schema_headers ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/formats/${format}/${format}_schema.fbs)
    list(APPEND sources ${schema_headers})
    list(APPEND headers ${ULNA_FLATBUFFERS_HEADERS})
  else()
    ulna_leave_out(${format} "formats/${format}/")
  endif()
endforeach()

if(ULNA_ONNX)
  list(APPEND headers ${ULNA_PROTOZERO_HEADERS})
else()
  ulna_leave_out(onnx "formats/onnx/|runtime/model_builder")
endif()

if(ULNA_OPENCL)
  file(GLOB opencl_kernels CONFIGURE_DEPENDS backends/opencl/kernels/*.cl)
  add_custom_command(
    OUTPUT ${generated}/opencl_sources.cpp
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/backends/opencl/kernels
            -DOUTPUT=${generated}/opencl_sources.cpp -P ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
    DEPENDS ${opencl_kernels} ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
    VERBATIM)
  list(APPEND sources ${generated}/opencl_sources.cpp)
  list(APPEND headers ${ULNA_OPENCL_HEADERS})
else()
  ulna_leave_out(opencl "backends/opencl/|runtime/opencl_")
endif()

add_subdirectory(backends/cpu/kernels)

# Everything, with its private headers: for the command, the Python package and the tests.
add_library(ulna-core STATIC ${sources} ${kernel_objects})
target_include_directories(ulna-core PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(ulna-core SYSTEM PUBLIC ${generated} ${headers})
target_link_libraries(ulna-core PUBLIC ${system_libraries})
set_property(SOURCE runtime/model.cpp PROPERTY COMPILE_DEFINITIONS ULNA_VERSION="${PROJECT_VERSION}")
ulna_warnings(ulna-core)
# clang finds a deprecated call inside libstdc++'s own stable_sort.
target_compile_options(ulna-core PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

# fmt's headers without its library, for which core/fmt_library.cpp stands in.
target_include_directories(ulna-core SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(ulna-core PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
if(NOT fmt_VERSION MATCHES "^(9|10|11)[.]")
  # Later versions have fmt::format in fmt/core.h only if asked, and deprecate the one way to a format's text that
  # version 9 has.
  target_compile_definitions(ulna-core PUBLIC FMT_DEPRECATED_HEAVY_CORE)
  target_compile_options(ulna-core PUBLIC -Wno-deprecated-declarations)
endif()

# The cache of packed weights tells builds apart by this.
target_link_options(ulna-core INTERFACE LINKER:--build-id)

set(core_objects $<TARGET_OBJECTS:ulna-core> ${kernel_objects} PARENT_SCOPE)

if(ULNA_TOOLS OR ULNA_PYTHON)
  add_subdirectory(reports)
endif()
if(ULNA_TOOLS)
  add_subdirectory(cli)
endif()
