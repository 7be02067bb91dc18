qopt_add_library(Recipe MLIR
  SOURCES Recipe.cpp RecipeParser.cpp RecipeWriter.cpp Refinements.cpp
    YamlReader.cpp
  LINKS QoptAnalysis)
