// What qopt knows of TOSA.

#ifndef QOPT_IMPORT_TOSA_TOSA_H
#define QOPT_IMPORT_TOSA_TOSA_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/Operation.h"

namespace qopt {

/// Attaches QuantizableOpInterface to TOSA's ops.
void registerTosaModels(mlir::DialectRegistry &registry);

/// Replaces the branches and loops under `root` with those of `scf`.
void lowerTosaControlFlow(mlir::Operation *root);

/// Replaces the TOSA ops under `root` with qopt ops, or with Linalg ops that
/// `convertLinalg` reads. One that has no counterpart stays.
mlir::LogicalResult convertTosa(mlir::Operation *root);

} // namespace qopt

#endif // QOPT_IMPORT_TOSA_TOSA_H
