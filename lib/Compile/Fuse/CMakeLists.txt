qopt_add_library(Fuse MLIR
  SOURCES Fuse.cpp IntegerOps.cpp MoveConversions.cpp EpilogueBuilder.cpp
  LINKS QoptPrepare QoptTarget)
