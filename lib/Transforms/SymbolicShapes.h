// Makes shapes as static as they can be.

#ifndef QOPT_TRANSFORMS_SYMBOLICSHAPES_H
#define QOPT_TRANSFORMS_SYMBOLICSHAPES_H

#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Folds the arithmetic on sizes, and infers each op's shape anew.
mlir::LogicalResult refineShapes(mlir::func::FuncOp function);

/// Gives the arguments these shapes, and refines the rest to match.
mlir::LogicalResult specializeShapes(mlir::func::FuncOp function,
                                     llvm::ArrayRef<Shape> inputs);

} // namespace qopt

#endif // QOPT_TRANSFORMS_SYMBOLICSHAPES_H
