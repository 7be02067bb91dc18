qopt_add_library(Jit MLIR
  SOURCES Engine.cpp Executable.cpp FusedModel.cpp Jit.cpp Peak.cpp Plan.cpp
    Program.cpp ResidentWeights.cpp Runner.cpp
  LINKS QoptEmit QoptData)
