// The ops of `arith` and `math`, as qopt's elementwise functions.

#ifndef QOPT_IMPORT_LINALG_SCALARS_H
#define QOPT_IMPORT_LINALG_SCALARS_H

#include "IR/Dialect/GraphBuilder.h"

namespace qopt::linalg_import {

/// Applies `op` to the tensors that `getOperand` gives for its operands. Null
/// if it has no counterpart.
mlir::Value
applyToTensors(GraphBuilder &graph, mlir::Operation *op,
               llvm::function_ref<mlir::Value(mlir::Value)> getOperand);

/// The one function that a scalar op stands for, if there is one.
std::optional<Function> getFunctionOf(mlir::Operation *op);

/// A comparison that holds when `larger` is the larger.
struct Ordering {
  mlir::Value larger;
  mlir::Value smaller;
  bool isStrict = false;
};
std::optional<Ordering> matchOrdering(mlir::Value condition);

/// `add`, `min`, `max`, `and` or `or` of two values: what a reduction may use.
struct Combination {
  Function function;
  mlir::Value lhs;
  mlir::Value rhs;
};
std::optional<Combination> matchCombination(mlir::Value value);

} // namespace qopt::linalg_import

#endif // QOPT_IMPORT_LINALG_SCALARS_H
