# libarmnnDelegate.so, which LiteRT loads. It needs neither LiteRT's headers nor its libraries.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ulna_compat_library(armnnDelegate armnnDelegate ${sources})
target_link_libraries(armnnDelegate PRIVATE ulna-compat-schemas)
set_target_properties(armnnDelegate PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Build scripts also look for the two headers where Arm NN's releases have them.
set(folder ${CMAKE_INSTALL_INCLUDEDIR}/armnnDelegate/armnn/delegate)
install(FILES ../include/armnn_delegate.hpp DESTINATION ${folder}/classic/include COMPONENT armnn)
install(FILES ../include/DelegateOptions.hpp DESTINATION ${folder}/common/include COMPONENT armnn)
