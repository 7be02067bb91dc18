qopt_add_library(Linalg MLIR
  SOURCES
    Body.cpp
    Contractions.cpp
    Convert.cpp
    Generic.cpp
    Insertions.cpp
    Scalars.cpp
    TensorOps.cpp
    ViewBuilder.cpp
  LINKS QoptDialect)
