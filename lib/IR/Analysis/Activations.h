// Recognizes activation functions by what they compute, in any spelling.

#ifndef QOPT_IR_ANALYSIS_ACTIVATIONS_H
#define QOPT_IR_ANALYSIS_ACTIVATIONS_H

#include "qopt/Dialect/Qopt.h"

namespace qopt {

struct Activation {
  llvm::StringRef name;
  /// With producers first, so the last op gives the result.
  llvm::SmallVector<mlir::Operation *> ops;
};

/// The activations of `input` that contain `user`, one of its users. The values
/// inside them may have other users.
llvm::SmallVector<Activation> findActivations(mlir::Value input,
                                              mlir::Operation *user);

/// The bounds of a ReLU, or of a clamp between uniform constants. `op` may be
/// null.
std::optional<Range> getClampBounds(mlir::Operation *op);

/// Whether `op` is such a clamp, and `rounding` clamps at least as tightly by
/// itself. Its codes must have one scale.
bool isClampImplied(mlir::Operation *op, QuantizeOp rounding);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_ACTIVATIONS_H
