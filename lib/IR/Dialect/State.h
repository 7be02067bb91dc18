// State: outputs of a model that become inputs of its next run.

#ifndef QOPT_IR_DIALECT_STATE_H
#define QOPT_IR_DIALECT_STATE_H

#include "Runtime/Formula.h"
#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

struct StatePort {
  unsigned input = 0;
  unsigned output = 0;
  /// The first size of each axis: a `Number`, or an axis of an `Input` that is
  /// no state. Those inputs are numbered among themselves.
  llvm::SmallVector<runtime::Formula, 4> start;
};
using StatePorts = llvm::SmallVector<StatePort, 0>;

/// Moves the ports of `states` behind the others, and records them in the
/// function's `qopt.state`.
void recordStates(mlir::func::FuncOp function,
                  llvm::ArrayRef<StatePort> states);
StatePorts getStates(mlir::func::FuncOp function);

/// Whether `value` is a valid `qopt.state` for `op`.
bool describesStates(mlir::Operation *op, mlir::Attribute value);

} // namespace qopt

#endif // QOPT_IR_DIALECT_STATE_H
