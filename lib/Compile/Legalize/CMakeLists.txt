qopt_add_library(Legalize MLIR
  SOURCES Expand.cpp Legalize.cpp Maps.cpp RowBlocks.cpp RowOps.cpp UnusedRows.cpp
    Windows.cpp
  LINKS QoptForms QoptFuse)
