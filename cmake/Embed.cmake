# usage: cmake -DFILES=A;B -DOUTPUT=FILE.cpp -P Embed.cmake
# Defines the function of lib/Compile/Library/Embedded.h.

set(cases "")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  file(SIZE ${path} size)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND cases "  if (name == \"${name}\")\n    return {\"${bytes}\", ${size}};\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"Compile/Library/Embedded.h\"

std::string_view qopt::standalone::getEmbeddedFile(std::string_view name) {
${cases}  return {};
}
")
