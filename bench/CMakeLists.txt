add_executable(ulna-bench-worker worker.cpp facts.cpp peak.cpp)
target_link_libraries(ulna-bench-worker PRIVATE ulna-core)
ulna_warnings(ulna-bench-worker)

add_executable(ulna-bench-shapes changing_shapes.cpp)
target_link_libraries(ulna-bench-shapes PRIVATE ulna-core)
ulna_warnings(ulna-bench-shapes)

if(TARGET ulna-compat)
  add_executable(ulna-bench-compat compat_overhead.cpp)
  target_link_libraries(ulna-bench-compat PRIVATE armnnTfLiteParser ulna)
  ulna_warnings(ulna-bench-compat)
endif()
