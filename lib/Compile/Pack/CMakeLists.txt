qopt_add_library(Pack MLIR
  SOURCES Direct.cpp Pack.cpp Windows.cpp
  LINKS QoptForms)
