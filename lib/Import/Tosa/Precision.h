// qopt computes in f32, whatever precision the exporter picked.

#ifndef QOPT_IMPORT_TOSA_PRECISION_H
#define QOPT_IMPORT_TOSA_PRECISION_H

#include "mlir/IR/Operation.h"

namespace qopt {

/// Gives f32 results to the TOSA ops under `root` that hold half-precision
/// constants for a cast, as TFLite's do, or that compute in f64, as PyTorch
/// does for a variance.
void useSinglePrecision(mlir::Operation *root);

} // namespace qopt

#endif // QOPT_IMPORT_TOSA_PRECISION_H
