qopt_add_library(Report MLIR
  SOURCES Explain.cpp Print.cpp Table.cpp
  LINKS QoptTransforms)
