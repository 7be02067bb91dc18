qopt_add_unit_test(RandomModels MLIR
  SOURCES ControlFlow.cpp Generator.cpp Layers.cpp Meaning.cpp Movement.cpp
    PipelineTest.cpp RandomModelTest.cpp Recipes.cpp TrainingTest.cpp
  LINKS QoptPipelines QoptLibrary)
