# Every builder of INetwork. tests/compat/against-armnn builds the same files against Arm NN 20.08.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(header ${include_dir}/armnn/INetwork.hpp)
add_custom_command(
  OUTPUT INetwork.txt
  COMMAND ${CMAKE_CXX_COMPILER} -E -P -w -I ${include_dir} ${header} -o INetwork.txt
  DEPENDS ${header}
  VERBATIM)
add_executable(ulna-layer-tests ${sources} INetwork.txt)
set_target_properties(ulna-layer-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(ulna-layer-tests PRIVATE armnnSerializer ulna)
ulna_warnings(ulna-layer-tests)
add_test(NAME Compat.Layers COMMAND ulna-layer-tests check INetwork.txt)
