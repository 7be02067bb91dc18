qopt_add_library(ToOnnx MLIR
  SOURCES
    BlockOps.cpp
    ComputeOps.cpp
    ControlFlowOps.cpp
    Export.cpp
    Exporter.cpp
    Graph.cpp
    MovementOps.cpp
    OrderedOps.cpp
    QuantizationOps.cpp
    RuntimeForm.cpp
    SizeOps.cpp
    WindowOps.cpp
  LINKS QoptOnnx QoptPrepare)
