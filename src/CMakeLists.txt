find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)
find_package(FlatBuffers REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp graph/*.cpp formats/*.cpp backends/*.cpp passes/*.cpp runtime/*.cpp)
file(GLOB schemas CONFIGURE_DEPENDS formats/*/*.fbs)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
find_program(ULNA_FLATC flatc REQUIRED)
foreach(schema ${schemas})
  cmake_path(GET schema STEM stem)
  add_custom_command(
    OUTPUT ${generated}/${stem}_generated.h
    COMMAND ${ULNA_FLATC} --cpp --scoped-enums -o ${generated} ${schema}
    DEPENDS ${schema})
  list(APPEND sources ${generated}/${stem}_generated.h)
endforeach()

# Everything, with its private headers: for the command and the tests.
add_library(ulna-core STATIC ${sources})
target_include_directories(ulna-core PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(ulna-core SYSTEM PUBLIC ${generated})
target_link_libraries(ulna-core PUBLIC fmt::fmt Threads::Threads)
set_property(SOURCE runtime/model.cpp PROPERTY COMPILE_DEFINITIONS ULNA_VERSION="${PROJECT_VERSION}")
ulna_warnings(ulna-core)

# The same objects, exporting only the public API.
add_library(ulna SHARED $<TARGET_OBJECTS:ulna-core>)
add_library(ulna::ulna ALIAS ulna)
target_include_directories(ulna PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ulna PUBLIC cxx_std_20)
target_link_libraries(ulna PRIVATE fmt::fmt Threads::Threads)
set_target_properties(ulna PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cli/CMakeLists.txt)
  add_subdirectory(cli)
endif()
