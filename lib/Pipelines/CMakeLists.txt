qopt_add_library(Pipelines MLIR
  SOURCES ModelFile.cpp ModelLimits.cpp PinShape.cpp Pipelines.cpp
  LINKS QoptCalibration QoptExport QoptLowering QoptOnnx QoptTraining)
