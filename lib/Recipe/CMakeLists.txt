qopt_add_library(Recipe MLIR
  SOURCES Recipe.cpp RecipeParser.cpp
  LINKS QoptAnalysis)
