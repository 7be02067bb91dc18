qopt_add_library(ToLinalg MLIR
  SOURCES
    Contractions.cpp
    LinalgBuilder.cpp
    LowerToLinalg.cpp
    Maps.cpp
    Movement.cpp
    Reductions.cpp
  LINKS QoptEmit QoptLegalize)
