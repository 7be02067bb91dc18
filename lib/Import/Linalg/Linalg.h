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

/// torch-mlir declares a random seed whether or not the model draws numbers.
void eraseUnusedGlobals(mlir::ModuleOp module);

} // namespace qopt

#endif // QOPT_IMPORT_LINALG_LINALG_H
