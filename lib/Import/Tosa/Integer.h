// TOSA's integer arithmetic, with the bytes that its specification gives.

#ifndef QOPT_IMPORT_TOSA_INTEGER_H
#define QOPT_IMPORT_TOSA_INTEGER_H

#include "IR/Dialect/GraphBuilder.h"

namespace qopt {

/// Gives the TOSA ops of `function`, and the ports that they use, plain
/// integers in place of quantized types, and i64 in place of i48.
void useStorageTypes(mlir::func::FuncOp function);

using Contract = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;

/// The exact sums of a TOSA convolution or matmul of integers, which `contract`
/// builds for floats. Its last two operands are the zero points. Nothing if
/// those are not constants.
std::optional<mlir::Value> contractIntegers(GraphBuilder &graph,
                                            mlir::Operation *op,
                                            mlir::Value weight,
                                            Contract contract);

/// `tosa.avg_pool2d`, for an image of static size.
mlir::Value averageIntegers(GraphBuilder &graph, mlir::Operation *op,
                            const Window &window);

/// An op that maps integers, such as `rescale`; or nothing for another op.
std::optional<mlir::Value> convertIntegerMap(GraphBuilder &graph,
                                             mlir::Operation *op);

} // namespace qopt

#endif // QOPT_IMPORT_TOSA_INTEGER_H
