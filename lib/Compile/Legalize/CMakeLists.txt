qopt_add_library(Legalize MLIR
  SOURCES Expand.cpp Legalize.cpp Maps.cpp
  LINKS QoptForms QoptFuse)
