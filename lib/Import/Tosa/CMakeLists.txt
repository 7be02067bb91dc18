qopt_add_library(Tosa MLIR
  SOURCES ControlFlow.cpp Convert.cpp Integer.cpp Models.cpp Precision.cpp
    StorageTypes.cpp
  LINKS QoptDialect)
