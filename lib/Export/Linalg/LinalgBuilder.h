// Builds the Linalg and tensor ops that several lowerings have in common.

#ifndef QOPT_EXPORT_LINALG_LINALGBUILDER_H
#define QOPT_EXPORT_LINALG_LINALGBUILDER_H

#include "Compile/Emit/Builder/Emitter.h"
#include "IR/Dialect/Shapes.h"

namespace qopt::lowering {

using codegen::Value;
using codegen::Values;

/// A number if the size is static, else an `index` value.
using Size = mlir::OpFoldResult;
using Sizes = llvm::SmallVector<Size>;

/// Computes one element from those of the operands.
using Body = llvm::function_ref<Value(Values)>;

/// An operand of a loop nest, and the index of the element that is touched.
struct Access {
  Value tensor;
  llvm::SmallVector<mlir::AffineExpr> index;
};

class LinalgBuilder : public codegen::Emitter {
public:
  using Emitter::Emitter;

  Size getSize(Value tensor, int64_t axis);
  Sizes getSizes(Value tensor);
  /// A list of sizes, with `dynamic` in place of each `anySize`.
  Sizes getSizes(llvm::ArrayRef<int64_t> sizes, mlir::ValueRange dynamic);
  /// The sizes that the lists broadcast to.
  Sizes broadcastSizes(llvm::ArrayRef<Sizes> lists);

  Value getIndexValue(Size size);
  /// Applies an `arith` op to sizes, and folds it if it can.
  template <typename Op>
  Size apply(Size lhs, Size rhs) {
    Value left = getIndexValue(lhs);
    return asSize(createOrFold<Op>(left, getIndexValue(rhs)));
  }
  Size add(Size size, int64_t amount);
  Size multiply(llvm::ArrayRef<Size> factors);

  Value empty(llvm::ArrayRef<Size> sizes, mlir::Type element);
  Value fill(llvm::ArrayRef<Size> sizes, Value scalar);
  /// A constant that broadcasts against `tensor`, with `values` along `axis`.
  template <typename T>
  Value channelConstant(Value tensor, std::optional<int64_t> axis,
                        llvm::ArrayRef<T> values, mlir::Type element) {
    Shape shape(getRank(tensor), 1);
    if (axis)
      shape[*axis] = std::ssize(values);
    return emit<mlir::arith::ConstantOp>(mlir::DenseElementsAttr::get(
        mlir::RankedTensorType::get(shape, element), values));
  }
  Value broadcast(Value tensor, llvm::ArrayRef<Size> sizes);
  Value reshape(Value tensor, llvm::ArrayRef<Size> sizes);
  Value transpose(Value tensor, llvm::ArrayRef<int64_t> permutation);
  /// Takes `count` indices from `first` along one axis; `stride` is positive.
  Value slice(Value tensor, int64_t axis, Size first, Size count,
              int64_t stride = 1);

  /// Gives the axes from `firstAxis` on the gaps and the padding of `window`.
  Value pad(Value tensor, const Window &window, Value filler,
            int64_t firstAxis = 1);
  /// The batch size, and how often `window` fits along each axis of `padded`.
  Sizes countWindows(Value padded, const Window &window);
  /// The index that a window reads along each spatial axis, when its position
  /// counts in the loops from `firstPosition` and its taps from `firstTap`.
  llvm::SmallVector<mlir::AffineExpr>
  getWindowIndex(const Window &window, int64_t firstPosition, int64_t firstTap);
  /// The loop counters from `begin` to before `end`.
  llvm::SmallVector<mlir::AffineExpr> getLoops(int64_t begin, int64_t end);

  /// A `linalg.generic`. The last operand is its output, and the loops that do
  /// not index that are reductions.
  Value generic(int64_t loops, llvm::ArrayRef<Access> operands, Body body);
  /// Applies `body` to operands that broadcast to `sizes`.
  Value map(llvm::ArrayRef<Size> sizes, mlir::Type element,
            mlir::ValueRange operands, Body body);
  /// Inside a body, the counters of the first `count` loops.
  Values getPosition(int64_t count);

  /// Passes `accumulators` through the op's epilogue, if it has one.
  Value applyEpilogue(TailOpInterface op, Value accumulators,
                      mlir::ValueRange epilogueOperands);

private:
  static Size asSize(Value value);
  Value castTo(Value tensor, llvm::ArrayRef<int64_t> shape);
  Value extractBroadcast(Value tensor, int64_t rank);
};

/// `type` with signless integers in place of codes and unsigned ones.
mlir::Type makeSignless(mlir::Type type);

/// Each of these builds the result of `op` from `operands`, which stand for
/// those of the op, in signless types.
Value lower(LinalgBuilder &b, ConvOp op, ConvOp::Adaptor operands);
Value lower(LinalgBuilder &b, MatMulOp op, MatMulOp::Adaptor operands);
Value lower(LinalgBuilder &b, PoolOp op, PoolOp::Adaptor operands);
Value lower(LinalgBuilder &b, ReduceOp op, ReduceOp::Adaptor operands);
Value lower(LinalgBuilder &b, CumulativeOp op, CumulativeOp::Adaptor operands);
Value lower(LinalgBuilder &b, MapOp op, MapOp::Adaptor operands);
Value lower(LinalgBuilder &b, QuantizeOp op, QuantizeOp::Adaptor operands);
Value lower(LinalgBuilder &b, BitcastOp op, BitcastOp::Adaptor operands);
Value lower(LinalgBuilder &b, ReshapeOp op, ReshapeOp::Adaptor operands);
Value lower(LinalgBuilder &b, BroadcastOp op, BroadcastOp::Adaptor operands);
Value lower(LinalgBuilder &b, TransposeOp op, TransposeOp::Adaptor operands);
Value lower(LinalgBuilder &b, PadOp op, PadOp::Adaptor operands);
Value lower(LinalgBuilder &b, SliceOp op, SliceOp::Adaptor operands);
Value lower(LinalgBuilder &b, GatherOp op, GatherOp::Adaptor operands);
Value lower(LinalgBuilder &b, ConcatOp op, ConcatOp::Adaptor operands);
Value lower(LinalgBuilder &b, IotaOp op, IotaOp::Adaptor operands);

} // namespace qopt::lowering

#endif // QOPT_EXPORT_LINALG_LINALGBUILDER_H
