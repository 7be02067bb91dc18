qopt_add_library(Calibration MLIR
  SOURCES Calibrate.cpp Collect.cpp Joins.cpp StatisticsFile.cpp ValueKeys.cpp
  LINKS QoptExecution)
