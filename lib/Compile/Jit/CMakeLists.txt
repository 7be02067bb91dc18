qopt_add_library(Jit MLIR
  SOURCES
    CarriedTensors.cpp
    Engine.cpp
    Executable.cpp
    Jit.cpp
    Peak.cpp
    Program.cpp
    ResidentWeights.cpp
    Runner.cpp
    Stream.cpp
  LINKS QoptBackEnd QoptData)
