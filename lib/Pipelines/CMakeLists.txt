qopt_add_library(Pipelines MLIR
  SOURCES ModelFile.cpp Pipelines.cpp
  LINKS QoptAutodiff QoptCalibration QoptExport QoptLowering QoptOnnx)
