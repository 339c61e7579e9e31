if(NOT ULNA_TFLITE OR NOT ULNA_ONNX)
  message(FATAL_ERROR "ULNA_PYTHON needs ULNA_TFLITE and ULNA_ONNX")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
# scikit-build-core finds nanobind by itself.
if(NOT SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(ulna-python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ulna ${sources})
target_link_libraries(ulna-python PRIVATE ulna-reports)
target_link_options(ulna-python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
set_target_properties(ulna-python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ulna
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
ulna_warnings(ulna-python)
install(TARGETS ulna-python LIBRARY DESTINATION ulna COMPONENT python EXCLUDE_FROM_ALL)

# With this build folder on PYTHONPATH, the package is the module here and the Python files where they are edited.
file(CONFIGURE OUTPUT ulna/__init__.py CONTENT [[
__path__.append(r"@CMAKE_CURRENT_SOURCE_DIR@/ulna")
__file__ = __path__[-1] + "/__init__.py"
with open(__file__, "rb") as _source:
    exec(compile(_source.read(), __file__, "exec"))
]] @ONLY)
