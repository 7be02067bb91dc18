qopt_add_library(RepairMath SOURCES Selection.cpp LINKS QoptSupport)

qopt_add_library(Repair MLIR
  SOURCES
    Audit.cpp Budget.cpp Candidates.cpp Check.cpp CheckSet.cpp Ladder.cpp Repair.cpp Requantizer.cpp
    Search.cpp Summary.cpp Witness.cpp
  LINKS QoptAnnotate QoptCalibrate QoptCompare QoptObserve QoptRepairMath)
