// Recognizes activation functions by what they compute, in any spelling.

#ifndef QOPT_ANALYSIS_ACTIVATIONS_H
#define QOPT_ANALYSIS_ACTIVATIONS_H

#include "qopt/Numerics/Quantize.h"

#include "mlir/IR/Operation.h"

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

/// The bounds of a ReLU, or of a clamp between uniform constants.
std::optional<Range> getClampBounds(mlir::Operation *op);

} // namespace qopt

#endif // QOPT_ANALYSIS_ACTIVATIONS_H
