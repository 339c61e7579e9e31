# What find_package(Armnn) reads.

include(${CMAKE_CURRENT_LIST_DIR}/../ulna/ulna-config.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ArmnnTargets.cmake)

# The utilities are a part of libarmnn.
if(NOT TARGET Armnn::armnnUtils)
  add_library(Armnn::armnnUtils INTERFACE IMPORTED)
  set_target_properties(Armnn::armnnUtils PROPERTIES INTERFACE_LINK_LIBRARIES Armnn::Armnn)
endif()
set(ARMNN_LIBRARIES Armnn::Armnn)
