qopt_add_library(Refine MLIR
  SOURCES Activations.cpp Balance.cpp ChannelWeb.cpp Layer.cpp Refine.cpp Rescale.cpp
    Unround.cpp Weights.cpp
  LINKS QoptRecipe QoptRewrite)
