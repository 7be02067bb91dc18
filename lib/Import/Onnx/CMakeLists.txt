# Only ONNX's schema is linked. Its checker and its table of opsets would cap
# what can be read at the version that the system has.
find_library(QOPT_ONNX_PROTO onnx_proto REQUIRED)

qopt_add_library(Onnx MLIR
  SOURCES
    ActivationOps.cpp
    ArithmeticOps.cpp
    AttentionOps.cpp
    ContractionOps.cpp
    Contractions.cpp
    ExpressionBuilder.cpp
    Functions.cpp
    Import.cpp
    IndexingOps.cpp
    Model.cpp
    Node.cpp
    NormalizationOps.cpp
    Operators.cpp
    PoolOps.cpp
    QuantizationOps.cpp
    ReductionOps.cpp
    Resampling.cpp
    ResizeOps.cpp
    ShapeOps.cpp
    ShapeTracker.cpp
    SizeBuilder.cpp
    Tensors.cpp
    Windows.cpp
  LINKS QoptDialect QoptInterpreter ${QOPT_ONNX_PROTO} protobuf::libprotobuf)
