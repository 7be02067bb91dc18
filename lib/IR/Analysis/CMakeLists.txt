qopt_add_library(Analysis MLIR
  SOURCES
    Activations.cpp
    Batching.cpp
    Dataflow.cpp
    Kernels.cpp
    NestedSizes.cpp
    Normalizations.cpp
    PatternMatcher.cpp
    PatternTable.cpp
    Precision.cpp
    Sharing.cpp
    SizeAnalysis.cpp
    WeightArguments.cpp
  LINKS QoptDialect)
