qopt_add_library(ToQuant MLIR SOURCES LowerToQuant.cpp LINKS QoptDialect)
