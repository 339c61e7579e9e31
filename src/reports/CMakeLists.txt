# The diagnoses as JSON, HTML and DOT, for the command and the Python package.
set(page_parts style.css text.js graph.js table.js charts.js main.js)
file(READ page/index.html page)
foreach(part ${page_parts})
  file(READ page/${part} text)
  string(REPLACE "/* ${part} */" "${text}" page "${page}")
endforeach()
file(CONFIGURE OUTPUT page.inc CONTENT "R\"ulna(@page@)ulna\"" @ONLY)
list(TRANSFORM page_parts PREPEND page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/index.html ${page_parts})

add_library(ulna-reports STATIC dot.cpp html.cpp json.cpp)
target_include_directories(ulna-reports SYSTEM PRIVATE ${ULNA_JSON_HEADERS} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ulna-reports PUBLIC ulna-core)
ulna_warnings(ulna-reports)
# It is mostly library templates that run once, and optimising them would take long.
# A toolchain's _FORTIFY_SOURCE would then warn that it has no effect.
if(NOT inherited_flags MATCHES "_FORTIFY_SOURCE")
  set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
