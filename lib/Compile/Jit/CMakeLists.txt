qopt_add_library(Jit MLIR
  SOURCES
    Engine.cpp
    Executable.cpp
    Jit.cpp
    Peak.cpp
    Program.cpp
    ResidentWeights.cpp
    Runner.cpp
  LINKS QoptBackEnd QoptData)
