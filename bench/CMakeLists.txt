add_executable(ulna-bench-worker worker.cpp)
target_link_libraries(ulna-bench-worker PRIVATE ulna-core)
ulna_warnings(ulna-bench-worker)
