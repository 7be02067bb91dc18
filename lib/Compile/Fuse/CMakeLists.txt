qopt_add_library(Fuse MLIR
  SOURCES Fuse.cpp IntegerOps.cpp MoveConversions.cpp TailBuilder.cpp
  LINKS QoptPrepare QoptTarget)
