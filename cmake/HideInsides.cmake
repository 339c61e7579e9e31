# A script that links the objects of ARCHIVE into one, OUTPUT, and makes local all its names but those of EXPORTS.
# An archive has no table of exports, and this is what keeps ours from clashing with a user's own fmt.

function(run)
  execute_process(COMMAND ${ARGV} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

run(${LINKER} -r -o ${OUTPUT} --whole-archive ${ARCHIVE})

# g++ makes the constants of inline functions "unique", which objcopy can make local only by way of weak. Before
# binutils 2.39 it cannot do that either, so they get names that nothing else has.
run(${NM} --portability ${OUTPUT})
string(REGEX MATCHALL "[^\n ]+ u " unique "${output}")
list(TRANSFORM unique REPLACE "(.+) u " "--redefine-sym=\\1=inside_ulna\\1")
run(${OBJCOPY} ${unique} --wildcard --weaken-symbol=inside_ulna* ${OUTPUT})

# Without their groups, the linker cannot drop our inline functions in favour of the user's.
file(READ ${EXPORTS} exports)
string(REGEX MATCHALL "[^ ]*ulna_?[*]" kept "${exports}")
list(TRANSFORM kept PREPEND --keep-global-symbol=)
run(${OBJCOPY} --remove-section=.group --localize-hidden --wildcard ${kept} ${OUTPUT})
