# The command's place in a wheel: inside the package, where auditwheel can point it to the libraries that it adds.

set_target_properties(ulna ulna-static PROPERTIES EXCLUDE_FROM_ALL ON)
if(ULNA_TOOLS)
  install(TARGETS ulna-cli DESTINATION ulna/_bin COMPONENT python)
  install(PROGRAMS ${CMAKE_CURRENT_LIST_DIR}/launcher.py RENAME ulna DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()

set(ULNA_WHEEL_LICENSES "" CACHE PATH "For scripts/wheels: a folder of what must go with the libraries that it adds")
if(ULNA_WHEEL_LICENSES)
  install(DIRECTORY ${ULNA_WHEEL_LICENSES}/ DESTINATION ulna/_licenses COMPONENT python)
endif()
