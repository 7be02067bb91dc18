// Shape rules that several ops have in common.

#ifndef QOPT_IR_DIALECT_SHAPES_H
#define QOPT_IR_DIALECT_SHAPES_H

#include "IR/Dialect/Types.h"

namespace qopt {

/// Whether two sizes may turn out equal.
inline bool mayEqual(int64_t lhs, int64_t rhs) {
  return lhs == rhs || lhs == anySize || rhs == anySize;
}

/// The product of `sizes`, which is symbolic if one of them is.
int64_t multiplySizes(llvm::ArrayRef<int64_t> sizes);

/// The shape that both broadcast to, as in NumPy.
std::optional<Shape> broadcastShapes(llvm::ArrayRef<int64_t> lhs,
                                     llvm::ArrayRef<int64_t> rhs);

/// Whether `from` may be repeated to fill `to`.
bool broadcastsTo(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to);

/// The shape that tensors `values` broadcast to, or an error on `op` that
/// starts with `constraint`.
mlir::FailureOr<Shape> broadcastOperands(mlir::Operation *op,
                                         mlir::ValueRange values,
                                         llvm::StringRef constraint);

/// `shape` with ones in front, up to `rank`.
Shape extendRank(llvm::ArrayRef<int64_t> shape, size_t rank);

/// How a window slides along one spatial axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  int64_t inputDilation = 1;

  /// The extent of the window, gaps included.
  int64_t getSpan() const { return (size - 1) * dilation + 1; }
  /// The extent of the input, gaps and padding included.
  int64_t getPaddedSize(int64_t inputSize) const {
    return (inputSize - 1) * inputDilation + 1 + before + after;
  }
};
using Window = llvm::SmallVector<WindowAxis, 3>;

Window getWindow(ConvOp op);
Window getWindow(PoolOp op);
Window getWindow(ConvWeightGradOp op);
Window getWindow(PoolGradOp op);

} // namespace qopt

#endif // QOPT_IR_DIALECT_SHAPES_H
