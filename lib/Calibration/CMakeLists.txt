qopt_add_library(Calibration MLIR
  SOURCES Calibrate.cpp Collect.cpp Handover.cpp Joins.cpp Profiles.cpp
    StatisticsFile.cpp Taps.cpp ValueKeys.cpp
  LINKS QoptDistributed QoptExecution QoptRefine)
