# Only ONNX's schema is linked. Its checker and its table of opsets would cap
# what can be read at the version that the system has.
find_library(QOPT_ONNX_PROTO onnx_proto REQUIRED)

qopt_add_library(Onnx MLIR
  SOURCES
    ActivationOps.cpp
    ArithmeticOps.cpp
    AttentionOps.cpp
    BitOps.cpp
    BlockOps.cpp
    ContractionOps.cpp
    Contractions.cpp
    ControlFlow.cpp
    ControlFlowOps.cpp
    Cut.cpp
    Einsum.cpp
    ExpressionBuilder.cpp
    Functions.cpp
    FusedOps.cpp
    GraphImporter.cpp
    GroupQueryAttention.cpp
    Import.cpp
    Indexing.cpp
    IndexingOps.cpp
    Interpolation.cpp
    LookupOps.cpp
    Model.cpp
    Node.cpp
    NormalizationOps.cpp
    Operators.cpp
    PoolOps.cpp
    QLinearOps.cpp
    QuantizationOps.cpp
    RandomOps.cpp
    RecurrentOps.cpp
    ReductionOps.cpp
    Resampling.cpp
    ResizeOps.cpp
    SamplingOps.cpp
    SelectionOps.cpp
    ShapeOps.cpp
    ShapeTracker.cpp
    SignalOps.cpp
    SizeBuilder.cpp
    StatefulOps.cpp
    Tensors.cpp
    TrigonometricOps.cpp
    Windows.cpp
  LINKS QoptDialect QoptInterpreter QoptRewrite ${QOPT_ONNX_PROTO} protobuf::libprotobuf)
