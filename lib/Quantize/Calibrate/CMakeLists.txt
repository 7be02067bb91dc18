qopt_add_library(Calibrate MLIR
  SOURCES Calibrate.cpp Collect.cpp Handover.cpp Joins.cpp Profiles.cpp
    StatisticsFile.cpp Taps.cpp Untaken.cpp ValueKeys.cpp
  LINKS QoptDistributed QoptJit QoptRefine)
