qopt_add_library(Lowering MLIR
  SOURCES
    Contractions.cpp
    LinalgBuilder.cpp
    LowerToLinalg.cpp
    Maps.cpp
    Movement.cpp
    Reductions.cpp
  LINKS QoptCodegen)
