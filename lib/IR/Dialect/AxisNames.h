// Symbolic axes of inputs that a model takes to be equal, as they share a name.

#ifndef QOPT_IR_DIALECT_AXISNAMES_H
#define QOPT_IR_DIALECT_AXISNAMES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// On an argument: a name for each axis, which is empty where there is none.
inline constexpr llvm::StringLiteral axisNamesAttribute = "qopt.axes";

struct InputAxis {
  unsigned input = 0;
  unsigned axis = 0;
};

struct EqualAxes {
  InputAxis first;
  InputAxis second;
  /// The error for inputs in which they differ.
  std::string message;
};

/// Pairs each named axis with the first one of its name.
llvm::SmallVector<EqualAxes, 0> findEqualAxes(mlir::func::FuncOp function);

} // namespace qopt

#endif // QOPT_IR_DIALECT_AXISNAMES_H
