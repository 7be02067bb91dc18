qopt_add_library(Pipelines MLIR
  SOURCES ModelFile.cpp Pipelines.cpp
  LINKS QoptCalibration QoptExport QoptLowering QoptOnnx QoptTraining)
