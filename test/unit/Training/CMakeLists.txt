# Not a GoogleTest program: test/Train/ranks.py starts it under mpirun.
qopt_add_library(ToggleFlags MLIR SOURCES ToggleFlags.cpp LINKS QoptPipelines)
add_executable(toggle-flags ${PROJECT_BINARY_DIR}/generated/Empty.cpp)
target_link_libraries(toggle-flags PRIVATE QoptToggleFlags)
set_target_properties(toggle-flags PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit/bin)
add_dependencies(qopt_unit_tests toggle-flags)
