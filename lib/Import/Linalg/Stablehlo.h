// The few ops that JAX's lowering to Linalg leaves in its own dialects. qopt
// does not have those dialects, so it knows the ops by name.

#ifndef QOPT_IMPORT_LINALG_STABLEHLO_H
#define QOPT_IMPORT_LINALG_STABLEHLO_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Lets a context parse those ops in their custom form. Not for a program that
/// has the real dialects.
void registerStablehloSyntax(mlir::DialectRegistry &registry);

/// Replaces its control flow with `scf`, and its functions with `math`.
void convertStablehlo(mlir::func::FuncOp function);

/// Whether `op` is of those dialects, and `convertStablehlo` would leave it.
bool needsLoweringToLinalg(mlir::Operation *op);

} // namespace qopt

#endif // QOPT_IMPORT_LINALG_STABLEHLO_H
