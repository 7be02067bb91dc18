qopt_add_library(Calibration MLIR
  SOURCES Calibrate.cpp Collect.cpp Joins.cpp StatisticsFile.cpp Taps.cpp
    ValueKeys.cpp
  LINKS QoptDistributed QoptExecution)
