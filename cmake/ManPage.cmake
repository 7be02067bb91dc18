# usage: cmake -DQOPT=PROGRAM -DVERSION=V -DTEMPLATE=FILE -DOUTPUT=FILE.1 -P ManPage.cmake
# Writes OUTPUT.gz. The commands' part comes from their --help, so it cannot go stale.

function(read_help variable)
  execute_process(COMMAND ${QOPT} ${ARGN} --help
    OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "\n+With no subcommand.*" "" help "${help}")
  set(${variable} "${help}" PARENT_SCOPE)
endfunction()

read_help(overview)
string(REGEX MATCHALL "\n  [a-z]+" names "${overview}")
list(TRANSFORM names STRIP)

# A flag's text starts in column 30, of the next line if the flag is too long.
string(REPEAT " " 30 indent)
string(REPEAT "[^\n]" 28 flag)
set(COMMANDS "")
foreach(name IN LISTS names)
  read_help(help ${name})
  string(REGEX REPLACE "\n  -h,--help[^\n]*" "" help "${help}")
  string(REGEX REPLACE "\n+[A-Z][a-z]+:\n" "\n" help "${help}")
  string(REGEX REPLACE "^([^\n]*)\nUsage: ([^\n]*)" ".SS \\2\n\\1." help "${help}")
  string(REGEX REPLACE "\n  ([^\n]*)\n${indent}" "\n.TP\n.B \\1\n" help "${help}")
  string(REGEX REPLACE "\n  (${flag})" "\n.TP\n.B \\1\n" help "${help}")
  string(REGEX REPLACE " +\n" "\n" help "${help}")
  string(REPLACE "-" "\\-" help "${help}")
  string(APPEND COMMANDS "${help}\n")
endforeach()
string(STRIP "${COMMANDS}" COMMANDS)

configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
# Without a name and a date in it, the file is the same in every build.
execute_process(COMMAND gzip -9 --no-name --force ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
