# The program ExecuteNetwork, which needs CLI11.
if(NOT ULNA_TOOLS)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ExecuteNetwork ${sources})
ulna_compat_target(ExecuteNetwork)
target_include_directories(ExecuteNetwork SYSTEM PRIVATE ${ULNA_CLI11_HEADERS})
target_link_libraries(ExecuteNetwork PRIVATE armnnTfLiteParser armnnOnnxParser armnnSerializer)
set_target_properties(ExecuteNetwork PROPERTIES UNITY_BUILD ON)
# CLI11's templates run once, and are slow to optimise. A source with options of its own is compiled apart.
if(NOT inherited_flags MATCHES "_FORTIFY_SOURCE")
  set_source_files_properties(flags.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
