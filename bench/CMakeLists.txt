add_executable(ulna-bench-worker worker.cpp facts.cpp peak.cpp)
target_link_libraries(ulna-bench-worker PRIVATE ulna-core)
ulna_warnings(ulna-bench-worker)

add_executable(ulna-bench-shapes changing_shapes.cpp)
target_link_libraries(ulna-bench-shapes PRIVATE ulna-core)
ulna_warnings(ulna-bench-shapes)
