qopt_add_library(Jit MLIR
  SOURCES
    CarriedTensors.cpp
    Engine.cpp
    Executable.cpp
    ForeignOps.cpp
    Jit.cpp
    Peak.cpp
    Program.cpp
    ResidentWeights.cpp
    Runner.cpp
    Stream.cpp
    UnknownOps.cpp
    Upstream.cpp
  LINKS QoptBackEnd QoptData)
