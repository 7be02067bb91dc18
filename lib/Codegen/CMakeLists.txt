qopt_add_library(Codegen MLIR
  SOURCES
    Emit/Emitter.cpp
    Emit/Functions.cpp
    Emit/Kernel.cpp
    Emit/Polynomials.cpp
    Emit/TailEmitter.cpp
    GenerateKernels.cpp
    Kernels/Channelwise.cpp
    Kernels/Contraction.cpp
    Kernels/Dot.cpp
    Kernels/Packing.cpp
    Kernels/PackingKernel.cpp
    Kernels/RowReduction.cpp
    Kernels/Strided.cpp
    Kernels/StridedLoop.cpp
    Kernels/TapTable.cpp
    Kernels/TileLoop.cpp
    Kernels/Training.cpp
    Kernels/WeightGradient.cpp
    Kernels/Winograd.cpp
    Legalize.cpp
    ObjectFile.cpp
  LINKS QoptTransforms)
