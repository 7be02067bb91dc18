qopt_add_library(Linalg MLIR
  SOURCES
    Body.cpp
    Concatenation.cpp
    Contractions.cpp
    Convert.cpp
    Generic.cpp
    Insertions.cpp
    Models.cpp
    Scalars.cpp
    Stablehlo.cpp
    TensorOps.cpp
    ViewBuilder.cpp
  LINKS QoptDialect)
