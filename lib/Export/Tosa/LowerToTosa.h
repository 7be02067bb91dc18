// Writes a Q/DQ model as integer TOSA. docs/guides/npu.md describes it.

#ifndef QOPT_EXPORT_TOSA_LOWERTOTOSA_H
#define QOPT_EXPORT_TOSA_LOWERTOTOSA_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

enum class TosaPorts {
  Codes,
  /// Float ports stay, with casts at the ends.
  Floats,
  /// As `Floats`, and i64 ports stay too. Only qopt can run that.
  AsTheyAre
};

/// Pins a symbolic batch of a prepared model to 1, and names each op and shape
/// that integer TOSA has no form for.
mlir::LogicalResult fitToTosa(mlir::ModuleOp module);

mlir::LogicalResult lowerToTosa(mlir::ModuleOp module, TosaPorts ports);

} // namespace qopt

#endif // QOPT_EXPORT_TOSA_LOWERTOTOSA_H
