# The runtime is built ahead for each architecture, as one object file. It does
# not take the project's flags: a sanitizer, say, would follow it into libraries.
get_target_property(includes QoptRuntime SOURCES)
list(TRANSFORM includes REPLACE "(.+)" "#include \"Runtime/\\1\"")
list(JOIN includes "\n" includes)
file(CONFIGURE OUTPUT Runtime.cpp CONTENT "${includes}\n")

set(embedded ${PROJECT_SOURCE_DIR}/include/qopt/Library.h)
foreach(architecture IN LISTS QOPT_ARCHITECTURES)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/runtime-${architecture}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_CXX_COMPILER} ${QOPT_FLAGS_${architecture}}
      -std=c++20 -O2 -DNDEBUG -fPIC -fno-exceptions -fno-rtti
      -fvisibility=hidden -ffunction-sections
      -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/lib
      -MD -MF ${object}.d -c ${CMAKE_CURRENT_BINARY_DIR}/Runtime.cpp -o ${object}
    DEPFILE ${object}.d
    COMMENT "Building the runtime for ${architecture}")
  list(APPEND embedded ${object})
endforeach()

set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_custom_command(OUTPUT Embedded.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=Embedded.cpp -P ${script}
  DEPENDS ${embedded} ${script}
  VERBATIM)
qopt_add_library(Embedded SOURCES ${CMAKE_CURRENT_BINARY_DIR}/Embedded.cpp)

qopt_add_library(Library MLIR
  SOURCES Compile.cpp Header.cpp Link.cpp LoadedLibrary.cpp Tables.cpp
  LINKS QoptEmbedded QoptJit lldELF ${CMAKE_DL_LIBS})
