qopt_add_library(Lower MLIR
  SOURCES LowerToLLVM.cpp ObjectFile.cpp
  LINKS QoptTarget)
