qopt_add_library(Annotate MLIR
  SOURCES Annotate.cpp Annotator.cpp IntegerOnly.cpp Requests.cpp SpecMaker.cpp
  LINKS QoptRecipe QoptRewrite)
