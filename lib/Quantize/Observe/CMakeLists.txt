qopt_add_library(Observe MLIR
  SOURCES InsertObservers.cpp
  LINKS QoptRewrite)
