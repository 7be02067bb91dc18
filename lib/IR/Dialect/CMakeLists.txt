function(generate name source kind)
  set(td ${PROJECT_SOURCE_DIR}/include/qopt/Dialect/${source})
  qopt_tablegen(qopt/Dialect/${name}.h.inc ${td} -gen-${kind}-decls)
  qopt_tablegen(qopt/Dialect/${name}.cpp.inc ${td} -gen-${kind}-defs)
endfunction()
generate(Dialect Base.td dialect)
generate(Enums Attributes.td enum)
generate(Attributes Attributes.td attrdef)
generate(Interfaces Interfaces.td op-interface)
generate(Ops Ops.td op)

qopt_add_library(Dialect MLIR
  SOURCES
    Annotations.cpp
    AttentionOps.cpp
    Attributes.cpp
    AxisNames.cpp
    BlockOps.cpp
    Blocks.cpp
    Codes.cpp
    ComputeOps.cpp
    Constants.cpp
    ControlFlowOps.cpp
    Dialect.cpp
    Elementwise.cpp
    Entry.cpp
    Epilogue.cpp
    Extent.cpp
    External.cpp
    GraphBuilder.cpp
    Graphs.cpp
    MovementOps.cpp
    OrderedOps.cpp
    Ports.cpp
    QuantizableModels.cpp
    QuantizationOps.cpp
    RowOps.cpp
    Shapes.cpp
    SizeRule.cpp
    SpelledFunctions.cpp
    State.cpp
    TrainingOps.cpp
    Types.cpp
  LINKS QoptInterfaces QoptNumerics QoptRuntime QoptSupport)
