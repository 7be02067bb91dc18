#ifndef QOPT_INTERFACES_QUANTIZABLE_TD
#define QOPT_INTERFACES_QUANTIZABLE_TD

include "mlir/IR/OpBase.td"

def QuantizableOpInterface : OpInterface<"QuantizableOpInterface"> {
  let cppNamespace = "::qopt";
  let description = [{
    What annotation, observer insertion and conversion know about an op with
    one tensor result. They never look at op names, so a dialect joins by
    attaching one model for each of its ops.
  }];
  let methods = [
    InterfaceMethod<[{
        The word by which recipes and fusion patterns name the op, such as
        `conv`, `matmul`, `add` or `relu`.
      }], "::llvm::StringRef", "getQuantKind">,
    InterfaceMethod<"How the op takes part in quantization.",
      "::qopt::Role", "getQuantRole">,
    InterfaceMethod<[{
        The numbers of the operands that carry data, as opposed to biases,
        shapes and zero points. A weight is data.
      }], "::llvm::SmallVector<unsigned>", "getDataOperands", (ins), "",
      "return {0};">,
    InterfaceMethod<[{
        The operand that is a weight when it is constant, and its axis of
        output channels.
      }], "::std::optional<::qopt::WeightOperand>", "getWeightOperand", (ins),
      "", "return std::nullopt;">,
    InterfaceMethod<[{
        The multiply-adds for one element of the result: 0 for an op that is no
        contraction, and `ShapedType::kDynamic` when that is not known.
      }], "int64_t", "getReductionDepth", (ins), "", "return 0;">,
    InterfaceMethod<"The bounds of the result, if they hold for any input.",
      "::std::optional<::qopt::Range>", "getFixedRange", (ins), "",
      "return std::nullopt;">,
    InterfaceMethod<[{
        For an elementwise op, its result given one element of each data
        operand, with 0 and 1 for booleans. This is how an activation that is
        spelled as several ops is recognized.
      }], "::std::optional<float>", "evaluateElement",
      (ins "::llvm::ArrayRef<float>":$elements), "",
      "(void)elements; return std::nullopt;">,
    InterfaceMethod<[{
        Builds ops of the qopt, TOSA or Linalg dialect that compute the same
        result from the same operands, and returns that result. Without this an
        op of another dialect can be annotated, but not calibrated or run.
        Dialects other than qopt must be loaded already.
      }], "::mlir::Value", "buildEquivalent",
      (ins "::mlir::OpBuilder &":$builder), "", "(void)builder; return {};">
  ];
}

#endif // QOPT_INTERFACES_QUANTIZABLE_TD
