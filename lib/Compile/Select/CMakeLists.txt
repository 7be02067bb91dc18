qopt_add_library(Select MLIR
  SOURCES Select.cpp Tiles.cpp
  LINKS QoptForms)
