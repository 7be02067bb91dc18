// Shape rules that several ops have in common.

#ifndef QOPT_IR_DIALECT_SHAPES_H
#define QOPT_IR_DIALECT_SHAPES_H

#include "IR/Dialect/SizeRule.h"

namespace qopt {

/// Whether two sizes may turn out equal.
inline bool mayEqual(int64_t lhs, int64_t rhs) {
  return lhs == rhs || lhs == anySize || rhs == anySize;
}

/// The product of `sizes`, which is symbolic if one of them is.
int64_t multiplySizes(llvm::ArrayRef<int64_t> sizes);

/// Whether `from` may be repeated to fill `to`.
bool broadcastsTo(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to);

/// The result's axis that an operand's axis broadcasts to.
inline int64_t alignAxis(mlir::Operation *op, unsigned operand, int64_t axis) {
  return axis + getRank(op->getResult(0)) - getRank(op->getOperand(operand));
}

inline std::optional<int64_t> keepAxisIf(bool isUntouched, int64_t axis) {
  return isUntouched ? std::optional(axis) : std::nullopt;
}

/// `AxisMapOpInterface`, for any op and for the operands of epilogues too.
std::optional<int64_t> mapAxis(mlir::OpOperand &operand, int64_t axis);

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
  template <typename Size>
  Size getPaddedSize(const Size &inputSize) const {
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
