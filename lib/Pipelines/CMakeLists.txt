qopt_add_library(Pipelines MLIR
  SOURCES ModelFile.cpp ModelLimits.cpp ModelPart.cpp PinShape.cpp Pipelines.cpp
    Quantize.cpp Reports.cpp
  LINKS QoptToOnnx QoptToLinalg QoptToQuant QoptOnnx QoptRepair QoptTrainer)
