find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_custom_target(qopt_unit_tests)

# A program that runs a compiled library, for each architecture.
foreach(architecture IN LISTS QOPT_ARCHITECTURES)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/Support/run-library.c)
  add_custom_command(OUTPUT run-library-${architecture}
    COMMAND ${CMAKE_CXX_COMPILER} ${QOPT_FLAGS_${architecture}} ${QOPT_LINKER_${architecture}}
      -x c -Wall -Wextra -nostdlib++ -Wl,--as-needed
      -I${PROJECT_SOURCE_DIR}/include ${source} -o run-library-${architecture}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/include/qopt/Library.h)
  list(APPEND runners run-library-${architecture})
endforeach()
add_custom_target(qopt_library_runners DEPENDS ${runners})

add_subdirectory(fuzz EXCLUDE_FROM_ALL)
add_subdirectory(unit EXCLUDE_FROM_ALL)

# For the tests of the layers: each library's folder, archive and links.
get_property(libraries GLOBAL PROPERTY QOPT_LIBRARIES)
list(TRANSFORM libraries REPLACE ".+"
  "\\0\t$<TARGET_PROPERTY:\\0,SOURCE_DIR>\t$<TARGET_FILE:\\0>\t$<TARGET_PROPERTY:\\0,LINK_LIBRARIES>\n")
list(JOIN libraries "" libraries)
file(GENERATE OUTPUT libraries.tsv CONTENT "${libraries}")

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-qopt
  COMMAND ${Python3_EXECUTABLE} ${LLVM_TOOLS_BINARY_DIR}/lit
    --verbose --show-unsupported ${CMAKE_CURRENT_BINARY_DIR}
  COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error
    --test-dir ${CMAKE_CURRENT_BINARY_DIR}/unit
  DEPENDS qopt qopt-reference qopt_library_runners qopt_unit_tests
  USES_TERMINAL)
add_dependencies(check-qopt QoptPlugin)
if(TARGET qopt-python)
  add_dependencies(check-qopt qopt-python)
endif()
if(QOPT_INSTALL)
  add_dependencies(check-qopt qopt-man)
endif()
