qopt_add_unit_test(Kernels MLIR
  SOURCES ContractionTest.cpp ElementwiseTest.cpp GraphTest.cpp MovementTest.cpp ReductionTest.cpp
  LINKS QoptPipelines)
