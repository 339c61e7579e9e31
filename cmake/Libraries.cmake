# The shared and the static library, from the same objects. Both export only the public API.

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)

add_library(ulna SHARED ${core_objects})
add_library(ulna::ulna ALIAS ulna)
target_link_libraries(ulna PRIVATE ${system_libraries})
target_link_options(ulna PRIVATE LINKER:--build-id LINKER:--version-script=${exports})
set_target_properties(ulna PROPERTIES VERSION ${PROJECT_VERSION} LINK_DEPENDS ${exports}
                                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(whole ${PROJECT_BINARY_DIR}/ulna.o)
set(hide_insides ${CMAKE_CURRENT_LIST_DIR}/HideInsides.cmake)
add_custom_command(
  OUTPUT ${whole}
  COMMAND ${CMAKE_COMMAND} -DARCHIVE=$<TARGET_FILE:ulna-core> -DOUTPUT=${whole} -DEXPORTS=${exports}
          -DLINKER=${CMAKE_LINKER} -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} -P ${hide_insides}
  DEPENDS ulna-core ${exports} ${hide_insides}
  VERBATIM)
add_library(ulna-static STATIC ${whole})
add_library(ulna::static ALIAS ulna-static)
set_target_properties(ulna-static PROPERTIES OUTPUT_NAME ulna EXPORT_NAME static
                                             ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# A project in C does not know the C++ runtime, so it is named.
set(static_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER static_libraries INCLUDE REGEX "^(stdc[+][+]|c[+][+]|m)$")
list(APPEND static_libraries ${system_libraries})
target_link_libraries(ulna-static INTERFACE ${static_libraries})
target_link_options(ulna-static INTERFACE LINKER:--build-id)

foreach(library ulna ulna-static)
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # CMake refuses a feature of C++ in a folder that has only C.
  target_compile_features(${library} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
endforeach()
