// What qopt knows of Linalg on tensors, and of the dialects that come with it.

#ifndef QOPT_IMPORT_LINALG_LINALG_H
#define QOPT_IMPORT_LINALG_LINALG_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Adds the dialects that exporters of Linalg write.
void registerLinalgDialects(mlir::DialectRegistry &registry);

/// Replaces the `linalg`, `tensor`, `arith`, `math` and `quant` ops on tensors
/// with qopt ops, and drops assertions. An op that has no counterpart stays.
mlir::LogicalResult convertLinalg(mlir::func::FuncOp function);

/// Why a structured op has no counterpart. Empty for any other op.
std::string explainRefusal(mlir::Operation *op);

/// Attaches QuantizableOpInterface to Linalg's ops, and to those of `tensor`
/// that move elements.
void registerLinalgModels(mlir::DialectRegistry &registry);

} // namespace qopt

#endif // QOPT_IMPORT_LINALG_LINALG_H
