// The table of ONNX operators. Each group's rows are beside its functions.

#ifndef QOPT_IMPORT_ONNX_OPERATORS_H
#define QOPT_IMPORT_ONNX_OPERATORS_H

#include "Import/Onnx/Node.h"

namespace qopt::onnx_import {

/// How many inputs an operator takes. The first `required` are never null.
struct Arity {
  static constexpr int any = INT32_MAX;
  static constexpr int many = any - 1;
  int required = 1;
  /// With `any` no input may be left out, and with `many` the later ones may.
  int allowed = required;
};

struct Operator {
  llvm::StringLiteral name;
  /// The oldest opset whose meaning `import` follows.
  int since;
  Arity inputs;
  /// Returns the first output, or null after an error.
  mlir::Value (*import)(Node &);
  /// For the reference page.
  llvm::StringLiteral limits = "";
};

struct OperatorGroup {
  llvm::StringLiteral title;
  llvm::ArrayRef<Operator> (*getOperators)();
};

llvm::ArrayRef<OperatorGroup> getOperatorGroups();

/// Null if the operator is not supported.
const Operator *findOperator(llvm::StringRef name);

llvm::ArrayRef<Operator> getActivationOperators();
llvm::ArrayRef<Operator> getArithmeticOperators();
llvm::ArrayRef<Operator> getAttentionOperators();
llvm::ArrayRef<Operator> getBitOperators();
llvm::ArrayRef<Operator> getBlockOperators();
llvm::ArrayRef<Operator> getContractionOperators();
llvm::ArrayRef<Operator> getControlFlowOperators();
llvm::ArrayRef<Operator> getFusedOperators();
llvm::ArrayRef<Operator> getIndexingOperators();
llvm::ArrayRef<Operator> getLookupOperators();
llvm::ArrayRef<Operator> getNormalizationOperators();
llvm::ArrayRef<Operator> getPoolOperators();
llvm::ArrayRef<Operator> getQLinearOperators();
llvm::ArrayRef<Operator> getQuantizationOperators();
llvm::ArrayRef<Operator> getRandomOperators();
llvm::ArrayRef<Operator> getRecurrentOperators();
llvm::ArrayRef<Operator> getReductionOperators();
llvm::ArrayRef<Operator> getResizeOperators();
llvm::ArrayRef<Operator> getSamplingOperators();
llvm::ArrayRef<Operator> getSelectionOperators();
llvm::ArrayRef<Operator> getShapeOperators();
llvm::ArrayRef<Operator> getSignalOperators();
llvm::ArrayRef<Operator> getStatefulOperators();
llvm::ArrayRef<Operator> getTrigonometricOperators();

mlir::Value importEinsum(Node &node);

/// `com.microsoft.Attention`, from its projection to queries, keys and values.
mlir::Value attendPacked(Node &node, mlir::Value projected, mlir::Value mask);

/// Keeps the constants of a formula from being rounded to integers.
template <mlir::Value (*import)(Node &)>
mlir::Value onFloats(Node &node) {
  if (!isFloatTensor(node.input(0)))
    return node.fail("the input must hold floats");
  return import(node);
}

/// Imports an operator that is one elementwise function of its inputs.
template <Function function>
mlir::Value importFunction(Node &node) {
  return node.elementwise(function, node.getInputs());
}

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_OPERATORS_H
