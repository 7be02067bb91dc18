qopt_add_library(BackEnd MLIR
  SOURCES FusedModel.cpp Passes.cpp
  LINKS QoptEmit QoptLegalize QoptLower QoptPack QoptPlan QoptSchedule
    QoptSelect)
