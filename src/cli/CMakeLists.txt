find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PICTURES REQUIRED IMPORTED_TARGET stb libexif)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ulna-cli ${sources})
set_target_properties(ulna-cli PROPERTIES OUTPUT_NAME ulna)
target_link_libraries(ulna-cli PRIVATE ulna-core CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::PICTURES)
ulna_warnings(ulna-cli)
# These two are mostly library templates that run once, and optimising them would take most of the build's time.
set_source_files_properties(main.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS ulna-cli)
