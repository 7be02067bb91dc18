#ifndef QOPT_DIALECT_INTERFACES_TD
#define QOPT_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Qopt_GraphOpInterface : OpInterface<"GraphOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    An op whose one result has a shape that follows from its operands.
  }];
  let methods = [
    InterfaceMethod<"The result's shape, or an error naming the broken rule.",
      "::mlir::FailureOr<::llvm::SmallVector<int64_t>>", "inferShape", (ins),
      "", "return ::qopt::detail::inferShape($_op);">
  ];
  let verify = "return ::qopt::detail::verifyResultShape($_op);";
}

def Qopt_SizeOpInterface : OpInterface<"SizeOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    The one rule for an op's sizes. The verifier runs it on the numbers in
    types, the ONNX importer on SSA values, and the back end on the formulas
    that a compiled model evaluates. Only qopt's own ops implement it.
  }];
  let methods = [
    InterfaceMethod<"Fills the empty `shape`, or reports the broken constraint.",
      "::mlir::LogicalResult", "inferSizes",
      (ins "::qopt::SizeRule &":$rule,
           "::llvm::SmallVectorImpl<::qopt::Extent> &":$shape)>
  ];
}

def Qopt_AxisMapOpInterface : OpInterface<"AxisMapOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    Says which axes pass through an op untouched, so that a tensor may be cut or
    joined along them before the op as well as after it. Only qopt's own ops
    implement it.
  }];
  let methods = [
    InterfaceMethod<"The result's axis that an operand's axis becomes, if no index along it meets another.",
      "::std::optional<int64_t>", "mapAxis",
      (ins "unsigned":$operand, "int64_t":$axis)>
  ];
}

def Qopt_DecomposableOpInterface : OpInterface<"DecomposableOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    An op that simpler ones can spell, and that so needs no kernel, no lowering
    and no export of its own. Only qopt's own ops implement it.
  }];
  let methods = [
    InterfaceMethod<"Builds ops that give the same bytes.",
      "::mlir::Value", "decompose", (ins "::qopt::GraphBuilder &":$graph)>
  ];
}

def Qopt_TailOpInterface : OpInterface<"TailOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    An op that may pass each element of its result through a region of scalar
    `qopt.elementwise` ops before storing it. The region's arguments are the
    accumulator, if the op has one, and an element of each epilogue operand,
    broadcast to the result's shape.

    - (T1) There are epilogue operands only if there is an epilogue.
    - (T2) The arguments have the accumulator's and the operands' element types.
    - (T3) The epilogue holds only scalar `qopt.elementwise` and `qopt.constant`.
    - (T4) It yields the result's element type.
    - (T5) Epilogue operands broadcast to the result.
  }];
  let methods = [
    InterfaceMethod<"The epilogue, which is empty before fusion.",
      "::mlir::Region &", "getTail">,
    InterfaceMethod<"The tensors that the epilogue reads.",
      "::mlir::OperandRange", "getTailOperands">,
    InterfaceMethod<"The tensors that the epilogue reads, for editing.",
      "::mlir::MutableOperandRange", "getTailOperandsMutable">,
    InterfaceMethod<"The type of the accumulator, or null if there is none.",
      "::mlir::Type", "getAccumulatorType">
  ];
  let verifyWithRegions = 1;
  let verify = "return ::qopt::detail::verifyTail($_op);";
}

def Qopt_ControlFlowOpInterface : OpInterface<"ControlFlowOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    A branch or a loop. Its first operand is an `index` that steers it. Each of
    its regions is a graph that sees nothing from outside but the other operands,
    which are its arguments. Two types *fit* if they differ only in which sizes
    are symbolic. Only qopt's own ops implement it.
  }];
  let methods = [
    InterfaceMethod<"The operands that become arguments.",
      "::mlir::OperandRange", "getInputs">,
    InterfaceMethod<"The operands that become arguments, for editing.",
      "::mlir::MutableOperandRange", "getInputsMutable">,
    InterfaceMethod<"How many of the first inputs and results are the state.",
      "uint32_t", "getCarried", (ins), "", "return 0;">,
    InterfaceMethod<"How many inputs after those are read one index at a time.",
      "uint32_t", "getScanned", (ins), "", "return 0;">
  ];
}

#endif // QOPT_DIALECT_INTERFACES_TD
