// Adds fusion patterns. docs/reference/patterns.md describes them.

#ifndef QOPT_ANALYSIS_FUSIONPATTERNS_H
#define QOPT_ANALYSIS_FUSIONPATTERNS_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Adds a pattern to the table that annotation and fusion read for `module`.
/// The pattern is stored in the module, so it travels with the model. Each step
/// is an op kind, or several joined by `|`, and is optional if it ends in `?`:
///
///     addFusionPattern(module, "conv-sin", {"conv", "bias?", "sin"});
///
/// A step reads the one before it, unless it lists labels of earlier steps:
///
///     {"gate = matmul", "act = silu", "up = matmul()", "mul(act, up)"}
///
/// Reports an error and fails if a step is malformed.
mlir::LogicalResult addFusionPattern(mlir::ModuleOp module,
                                     llvm::StringRef name,
                                     llvm::ArrayRef<llvm::StringRef> steps);

/// The same for a pattern that another back end fuses. It only keeps observers
/// out, and so may hold ops of any role.
mlir::LogicalResult addSkipPattern(mlir::ModuleOp module, llvm::StringRef name,
                                   llvm::ArrayRef<llvm::StringRef> steps);

} // namespace qopt

#endif // QOPT_ANALYSIS_FUSIONPATTERNS_H
