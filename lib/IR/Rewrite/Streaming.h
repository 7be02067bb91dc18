// What `--carry` and `--last` ask of a model.

#ifndef QOPT_IR_REWRITE_STREAMING_H
#define QOPT_IR_REWRITE_STREAMING_H

#include "IR/Dialect/State.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// The states that pairs such as "present.*=past.*" name, in the order of their
/// inputs.
mlir::FailureOr<StatePorts> findStates(mlir::ModuleOp module,
                                       llvm::ArrayRef<std::string> pairs);

/// Takes those states out of the ports that the model's callers see.
mlir::LogicalResult carryStates(mlir::ModuleOp module,
                                llvm::ArrayRef<std::string> pairs);

/// For "logits:1", keeps only the last position of that output along that axis.
mlir::LogicalResult keepLastPosition(mlir::ModuleOp module,
                                     llvm::StringRef choice);

} // namespace qopt

#endif // QOPT_IR_REWRITE_STREAMING_H
