# Has flatc turn the schemas that follow `folder` into headers there, and lists those in the variable `result`.
# With EMBED, each schema also gets a header of its own bytes, for reflection.
function(ulna_schema_headers result folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg EMBED "" "")
  set(headers "")
  set(flags --cpp --no-warnings --scoped-enums)
  foreach(schema ${arg_UNPARSED_ARGUMENTS})
    cmake_path(GET schema STEM name)
    list(APPEND headers ${folder}/${name}_generated.h)
    if(arg_EMBED)
      list(APPEND headers ${folder}/${name}_bfbs_generated.h)
    endif()
  endforeach()
  if(arg_EMBED)
    list(APPEND flags --bfbs-gen-embed)
  endif()
  add_custom_command(
    OUTPUT ${headers}
    COMMAND ${ULNA_FLATC} ${flags} -o ${folder} ${arg_UNPARSED_ARGUMENTS}
    DEPENDS ${arg_UNPARSED_ARGUMENTS}
    VERBATIM)
  set(${result} ${headers} PARENT_SCOPE)
endfunction()
