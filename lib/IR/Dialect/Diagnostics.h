// Where an error from code that knows no IR becomes a diagnostic.

#ifndef QOPT_IR_DIALECT_DIAGNOSTICS_H
#define QOPT_IR_DIALECT_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Error.h"

namespace qopt {

/// Emits `error` and fails, if it is an error.
inline mlir::LogicalResult report(mlir::Location location, llvm::Error error) {
  return error ? emitError(location, llvm::toString(std::move(error)))
               : mlir::success();
}

/// For an error that belongs to no place in the model.
inline mlir::LogicalResult report(mlir::MLIRContext *context,
                                  llvm::Error error) {
  return report(mlir::UnknownLoc::get(context), std::move(error));
}

} // namespace qopt

#endif // QOPT_IR_DIALECT_DIAGNOSTICS_H
