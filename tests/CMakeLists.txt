find_package(GTest REQUIRED)

# One program holds all the C++ tests, but for those in compat/.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/compat/[^/]*$")
add_executable(ulna-tests ${sources})
target_include_directories(ulna-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ulna-tests PRIVATE ulna-core GTest::gmock GTest::gtest_main)
set_property(SOURCE api/concurrency_test.cpp docs/operators_test.cpp safety/allocation_test.cpp safety/steady_test.cpp
             PROPERTY COMPILE_DEFINITIONS ULNA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
ulna_warnings(ulna-tests)
include(GoogleTest)
gtest_discover_tests(ulna-tests DISCOVERY_MODE PRE_TEST)

if(TARGET ulna-compat)
  add_subdirectory(compat)
  add_subdirectory(delegate/native)
  add_subdirectory(../fuzz fuzz)
endif()

# Only a build that leaves a part out links these. Compiling them keeps their signatures in step with the real ones.
file(GLOB stand_ins CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/absent/*.cpp)
add_library(ulna-absent OBJECT ${stand_ins})
target_link_libraries(ulna-absent PRIVATE ulna-core)
ulna_warnings(ulna-absent)

# The tests of threads alone, for the preset "threads".
add_executable(ulna-thread-tests EXCLUDE_FROM_ALL api/concurrency_test.cpp core/thread_pool_test.cpp support/harness.cpp)
target_include_directories(ulna-thread-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ulna-thread-tests PRIVATE ulna-core GTest::gmock GTest::gtest_main)

# An OpenCL library whose calls a test can take over.
add_library(ulna-mock-opencl MODULE opencl/mock/mock.cpp)
target_include_directories(ulna-mock-opencl PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src ${ULNA_OPENCL_HEADERS})
ulna_warnings(ulna-mock-opencl)
add_dependencies(ulna-tests ulna-mock-opencl)
file(GLOB driver_tests CONFIGURE_DEPENDS opencl/driver_*.cpp)
set_property(SOURCE ${driver_tests} PROPERTY COMPILE_DEFINITIONS ULNA_MOCK_OPENCL="$<TARGET_FILE:ulna-mock-opencl>")

# These drive the command and the Python package, and compare them with peers. scripts/test makes their environment.
set(ULNA_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python CACHE FILEPATH "A Python with tests/requirements.txt")
cmake_path(SET shared NORMALIZE ${PROJECT_SOURCE_DIR}/../shared)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
# An unbuffered Python would hide text that a library prints but does not flush.
set(environment ULNA=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ulna ULNA_SHARED=${shared} PYTHONUNBUFFERED=)
if(ULNA_PYTHON)
  list(APPEND environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
# Python cannot load a library that was built with the sanitizers, or for another processor.
if(TARGET armnnDelegate AND NOT CMAKE_CROSSCOMPILING AND NOT inherited_flags MATCHES "-fsanitize")
  list(APPEND environment ULNA_DELEGATE=$<TARGET_FILE:armnnDelegate>)
else()
  list(APPEND environment ULNA_DELEGATE=none)
endif()
foreach(script ${scripts})
  add_test(NAME ${script} COMMAND ${ULNA_TEST_PYTHON} -m pytest -q -rs -p no:cacheprovider ${script}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES ENVIRONMENT "${environment}")
  # Without the package such a file skips as a whole, which pytest reports as "no tests".
  if(script MATCHES "^python/" AND NOT ULNA_PYTHON)
    set_tests_properties(${script} PROPERTIES SKIP_RETURN_CODE 5)
  endif()
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(../examples examples)
  ulna_warnings(classify-cpp)
  ulna_warnings(classify-c)
  # Linked as C++, it gets the flags of a build with sanitizers.
  set_target_properties(classify-c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
endif()
