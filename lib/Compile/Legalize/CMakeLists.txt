qopt_add_library(Legalize MLIR
  SOURCES Appends.cpp Attention.cpp Expand.cpp FormAttention.cpp Legalize.cpp
    Maps.cpp RowBlocks.cpp RowOps.cpp Samples.cpp UnusedRows.cpp Windows.cpp
  LINKS QoptForms QoptFuse)
