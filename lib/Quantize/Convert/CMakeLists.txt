qopt_add_library(Convert MLIR
  SOURCES Convert.cpp RowwiseTables.cpp
  LINKS QoptCodec QoptRewrite)
