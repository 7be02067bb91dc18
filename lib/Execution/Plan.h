// The order of a function's launches, and where each tensor lives.

#ifndef QOPT_EXECUTION_PLAN_H
#define QOPT_EXECUTION_PLAN_H

#include "Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

struct Buffer {
  enum class Kind { Arena, Input, Output, Constant };
  Kind kind = Kind::Arena;
  /// A byte offset in the arena, or a number among the others of its kind.
  size_t at = 0;
  bool operator==(const Buffer &) const = default;
};

struct Step {
  /// A `qopt.launch` or a `qopt.observe`.
  mlir::Operation *op = nullptr;
  /// The result, then the operands.
  llvm::SmallVector<Buffer> buffers;
};

struct Plan {
  static constexpr size_t alignment = 64;

  std::vector<Step> steps;
  std::vector<mlir::Value> constants;
  /// Where each output is after the last step; usually in its own place.
  llvm::SmallVector<Buffer> outputs;
  size_t arenaBytes = 0;
};

/// Plans a function that `generateKernels` has rewritten. Tensors whose lives
/// do not overlap share the arena.
Plan makePlan(mlir::func::FuncOp function);

size_t countBytes(mlir::Value tensor);

} // namespace qopt

#endif // QOPT_EXECUTION_PLAN_H
