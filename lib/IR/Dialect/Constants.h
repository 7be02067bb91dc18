// Moves tensors between memory and the IR.

#ifndef QOPT_IR_DIALECT_CONSTANTS_H
#define QOPT_IR_DIALECT_CONSTANTS_H

#include "IR/Dialect/Types.h"

namespace qopt {

/// Whether `value` is the result of a constant op, of any dialect, that holds
/// data that can be read.
bool isConstant(mlir::Value value);

/// The contents of a value for which `isConstant` holds. A scalar has rank 0.
Tensor readConstant(mlir::Value value);

/// The same contents as bytes: those that the IR holds if they can serve as
/// they are, or else those of a copy that is made in `storage`.
llvm::ArrayRef<char> viewConstant(mlir::Value value, Tensor &storage);

/// As `viewConstant`, for a constant of floats.
llvm::ArrayRef<float> viewFloats(mlir::Value value, Tensor &storage);

/// Whether a tensor of floats is a constant with no NaN and no infinity.
bool isFiniteConstant(mlir::Value value);

/// The one value that fills a constant of floats, if `value` is such.
std::optional<float> getFloatSplat(mlir::Value value);

/// A `qopt.constant`. Its elements are `elementType`, if that is given.
mlir::Value createConstant(mlir::OpBuilder &builder, mlir::Location location,
                           const Tensor &contents, mlir::Type elementType = {});

mlir::Value createFloatConstant(mlir::OpBuilder &builder,
                                mlir::Location location,
                                llvm::ArrayRef<int64_t> shape,
                                llvm::ArrayRef<float> values);

/// Reports an error on `op` unless the data of `value` is there, whole.
mlir::LogicalResult verifyElements(mlir::Operation *op,
                                   mlir::ElementsAttr value);

} // namespace qopt

#endif // QOPT_IR_DIALECT_CONSTANTS_H
