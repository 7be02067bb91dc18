find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_custom_target(qopt_unit_tests)
add_subdirectory(unit EXCLUDE_FROM_ALL)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-qopt
  COMMAND ${Python3_EXECUTABLE} ${LLVM_TOOLS_BINARY_DIR}/lit
    --verbose --show-unsupported ${CMAKE_CURRENT_BINARY_DIR}
  COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error
    --test-dir ${CMAKE_CURRENT_BINARY_DIR}/unit
  DEPENDS qopt qopt-reference qopt_unit_tests
  USES_TERMINAL)
