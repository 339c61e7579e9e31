# A program of its own, since it links the delegate and counts allocations.
string(REPLACE "-O2" "-O0" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_executable(ulna-delegate-tests delegate_test.cpp)
target_include_directories(ulna-delegate-tests PRIVATE ${PROJECT_SOURCE_DIR}/compat/delegate)
target_link_libraries(ulna-delegate-tests PRIVATE armnnDelegate GTest::gtest_main)
ulna_warnings(ulna-delegate-tests)
gtest_discover_tests(ulna-delegate-tests DISCOVERY_MODE PRE_TEST TEST_PREFIX Compat.)
