qopt_add_library(Forms MLIR
  SOURCES
    BlockLayout.cpp
    Channelwise.cpp
    Choice.cpp
    Contraction.cpp
    Pieces.cpp
    RowChain.cpp
    Sparse.cpp
    SplitLayout.cpp
    TapTable.cpp
    TiledProblem.cpp
    WeightLayout.cpp
    WinogradPlan.cpp
  LINKS QoptAnalysis QoptTarget)
