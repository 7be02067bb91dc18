qopt_add_library(Execution MLIR
  SOURCES Engine.cpp Plan.cpp Program.cpp
  LINKS QoptCodegen QoptData QoptRuntime)
