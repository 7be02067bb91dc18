#ifndef QOPT_DIALECT_INTERFACES_TD
#define QOPT_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Qopt_GraphOpInterface : OpInterface<"GraphOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    An op whose one result has a shape that follows from its operands. The
    verifier, the builders and shape specialization all use this one rule.
  }];
  let methods = [
    InterfaceMethod<"The result's shape, or an error naming the broken rule.",
      "::mlir::FailureOr<::llvm::SmallVector<int64_t>>", "inferShape">
  ];
  let verify = "return ::qopt::detail::verifyResultShape($_op);";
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

#endif // QOPT_DIALECT_INTERFACES_TD
