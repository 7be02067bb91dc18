qopt_add_unit_test(Library MLIR
  SOURCES LibraryTest.cpp
  LINKS QoptPipelines)
