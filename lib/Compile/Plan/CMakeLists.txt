qopt_add_library(Plan MLIR
  SOURCES Plan.cpp
  LINKS QoptAnalysis)
