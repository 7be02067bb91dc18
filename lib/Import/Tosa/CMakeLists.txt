qopt_add_library(Tosa MLIR
  SOURCES Convert.cpp Models.cpp Precision.cpp
  LINKS QoptDialect)
