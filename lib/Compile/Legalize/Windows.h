// Forms of convolutions and pools that give the same bytes with less work.

#ifndef QOPT_COMPILE_LEGALIZE_WINDOWS_H
#define QOPT_COMPILE_LEGALIZE_WINDOWS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt::codegen {

/// The ops have their epilogues.
mlir::LogicalResult rewriteWindows(mlir::func::FuncOp function);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_LEGALIZE_WINDOWS_H
