qopt_add_library(Trainer MLIR
  SOURCES
    Batch.cpp
    Checkpoint.cpp
    Dataset.cpp
    InsertFakeQuant.cpp
    ObserverState.cpp
    Optimizer.cpp
    Replica.cpp
    Step.cpp
    Trainer.cpp
  LINKS QoptAutodiff QoptDistributed QoptJit QoptRecipe)

# A square root that may set errno is not vectorized.
set_source_files_properties(Optimizer.cpp PROPERTIES
  COMPILE_OPTIONS -fno-math-errno SKIP_PRECOMPILE_HEADERS ON)
