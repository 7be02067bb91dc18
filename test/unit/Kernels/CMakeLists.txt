qopt_add_unit_test(Kernels MLIR
  SOURCES BlockTest.cpp ContractionTest.cpp ElementwiseTest.cpp GraphTest.cpp
    MovementTest.cpp OrderedTest.cpp ReductionTest.cpp TrainingTest.cpp
  LINKS QoptPipelines QoptLibrary)
target_compile_definitions(KernelsTestObjects PRIVATE
  QOPT_LIBRARY_RUNNERS="${PROJECT_BINARY_DIR}/test")
add_dependencies(KernelsTest qopt_library_runners)
