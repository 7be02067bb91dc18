// For each op, the gradients of its operands from that of its result.

#ifndef QOPT_TRAIN_AUTODIFF_RULES_H
#define QOPT_TRAIN_AUTODIFF_RULES_H

#include "IR/Dialect/GraphBuilder.h"

namespace qopt::autodiff {

using mlir::Value;

/// Builds the ops of one rule.
class Backward : public GraphBuilder {
public:
  Backward(mlir::OpBuilder &builder, mlir::Location location, Value gradient)
      : GraphBuilder(builder, location), gradient(gradient) {}

  /// Sums over the axes along which a tensor of `shape` was broadcast.
  Value sumTo(Value value, llvm::ArrayRef<int64_t> shape);

  /// `value` where `condition` holds, and 0 elsewhere.
  Value where(Value condition, Value value) {
    return elementwise(Function::Select, {condition, value, scalar(0)});
  }
  Value multiply(Value lhs, Value rhs) {
    return elementwise(Function::Mul, {lhs, rhs});
  }
  Value subtract(Value lhs, Value rhs) {
    return elementwise(Function::Sub, {lhs, rhs});
  }
  Value divide(Value lhs, Value rhs) {
    return elementwise(Function::Div, {lhs, rhs});
  }

  Value cut(Value input, int64_t axis, int64_t first, int64_t count,
            int64_t step = 1) {
    return slice(input, axis, getBuilder().getIndexAttr(first),
                 getBuilder().getIndexAttr(count), step);
  }

  /// The gradient of the op's result.
  Value gradient;
};

/// Each returns the gradient of one operand, or null if that is zero. It may
/// still have the axes along which the operand was broadcast.
Value derive(Backward &graph, ElementwiseOp op, unsigned operand);
Value derive(Backward &graph, SnapOp op, unsigned operand);

Value derive(Backward &graph, ConvOp op, unsigned operand);
Value derive(Backward &graph, MatMulOp op, unsigned operand);

Value derive(Backward &graph, PoolOp op);
Value derive(Backward &graph, ReduceOp op);
/// Only for a sum.
Value derive(Backward &graph, CumulativeOp op);
Value derive(Backward &graph, SoftmaxOp op);
Value derive(Backward &graph, LayerNormOp op);
Value derive(Backward &graph, RmsNormOp op);

Value derive(Backward &graph, ReshapeOp op);
Value derive(Backward &graph, TransposeOp op);
Value derive(Backward &graph, PadOp op);
Value derive(Backward &graph, SliceOp op);
Value derive(Backward &graph, GatherOp op);
Value derive(Backward &graph, ConcatOp op, unsigned operand);

} // namespace qopt::autodiff

#endif // QOPT_TRAIN_AUTODIFF_RULES_H
