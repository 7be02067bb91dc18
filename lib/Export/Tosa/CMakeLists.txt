qopt_add_library(ToTosa MLIR
  SOURCES
    Contractions.cpp
    Elementwise.cpp
    FixedPoint.cpp
    Lowering.cpp
    LowerToTosa.cpp
    Movement.cpp
    Reductions.cpp
    Tables.cpp
    TosaBuilder.cpp
  LINKS QoptFuse)
