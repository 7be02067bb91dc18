qopt_add_library(Legalize MLIR
  SOURCES Attention.cpp Expand.cpp Legalize.cpp Maps.cpp RowBlocks.cpp RowOps.cpp Samples.cpp
    UnusedRows.cpp Windows.cpp
  LINKS QoptForms QoptFuse)
