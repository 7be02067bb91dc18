qopt_add_library(Pack MLIR
  SOURCES Blocks.cpp Direct.cpp Pack.cpp Windows.cpp
  LINKS QoptForms)
