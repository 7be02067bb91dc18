qopt_add_library(Blocks MLIR
  SOURCES Blocks.cpp Layers.cpp Moments.cpp
  LINKS QoptCalibrate QoptRecipe)
