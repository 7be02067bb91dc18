// Makes shapes as static as they can be.

#ifndef QOPT_IR_REWRITE_SYMBOLICSHAPES_H
#define QOPT_IR_REWRITE_SYMBOLICSHAPES_H

#include "qopt/Dialect/Qopt.h"
#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Fusion takes a symbolic size of an accumulator to be the result's, but it
/// may turn out to be a 1 that broadcasts. This moves the epilogue to a map
/// after `op`, where it can. The bytes stay the same, and the shape of `op` is
/// left to be inferred.
void detachEpilogue(TailOpInterface op);

/// Takes over each static size of `shape`. A conflict is left to the verifier.
void refineType(mlir::Value value, llvm::ArrayRef<int64_t> shape);

/// Folds the arithmetic on sizes and the branches that it decides, and infers
/// each op's shape anew.
mlir::LogicalResult refineShapes(mlir::func::FuncOp function);
mlir::LogicalResult refineAndVerify(mlir::func::FuncOp function);
enum class Nesting { Shallow, Deep };
mlir::LogicalResult refineShapes(mlir::Block &graph, Nesting nesting);

/// Computes the size of each op's result from the sizes of the inputs, so that
/// asking for one never keeps a tensor from being fused away. Says whether
/// there was any.
mlir::FailureOr<bool> resolveSizes(mlir::func::FuncOp function);

/// Gives the arguments these shapes, and refines the rest to match.
mlir::LogicalResult specializeShapes(mlir::func::FuncOp function,
                                     llvm::ArrayRef<Shape> inputs);

} // namespace qopt

#endif // QOPT_IR_REWRITE_SYMBOLICSHAPES_H
