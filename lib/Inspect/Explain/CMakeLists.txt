qopt_add_library(Explain MLIR
  SOURCES Contractions.cpp Explain.cpp Print.cpp Table.cpp
  LINKS QoptConvert QoptFuse)
