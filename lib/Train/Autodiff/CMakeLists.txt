qopt_add_library(Autodiff MLIR
  SOURCES Contractions.cpp Differentiate.cpp Elementwise.cpp Movement.cpp Reductions.cpp
  LINKS QoptRewrite)
