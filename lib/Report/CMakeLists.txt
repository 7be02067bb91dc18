qopt_add_library(Report MLIR
  SOURCES Contractions.cpp Explain.cpp Print.cpp Table.cpp
  LINKS QoptTransforms)
