qopt_add_library(RepairMath SOURCES Selection.cpp LINKS QoptSupport)

qopt_add_library(Repair MLIR
  SOURCES
    Audit.cpp
    Blockwise.cpp
    Budget.cpp
    Candidates.cpp
    Check.cpp
    CheckSet.cpp
    Ladder.cpp
    Repair.cpp
    Requantizer.cpp
    Search.cpp
    Summary.cpp
    Witness.cpp
  LINKS QoptAnnotate QoptBlocks QoptCalibrate QoptCompare QoptObserve QoptToTosa QoptRepairMath)
