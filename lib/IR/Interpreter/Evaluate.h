// The interpreter's rule for each op.

#ifndef QOPT_IR_INTERPRETER_EVALUATE_H
#define QOPT_IR_INTERPRETER_EVALUATE_H

#include "IR/Dialect/Shapes.h"

#include "llvm/Support/Error.h"

namespace qopt::reference {

/// The contents of the values computed so far.
class Frame {
public:
  const Tensor &operator[](mlir::Value value) const {
    return tensors.at(value);
  }
  bool has(mlir::Value value) const { return tensors.contains(value); }
  void set(mlir::Value value, Tensor tensor) {
    tensors[value] = std::move(tensor);
  }
  Tensor take(mlir::Value value) {
    Tensor tensor = std::move(tensors[value]);
    tensors.erase(value);
    return tensor;
  }

private:
  llvm::DenseMap<mlir::Value, Tensor> tensors;
};

/// Zeros, of the type of the op's result.
inline Tensor allocateResult(mlir::Operation *op) {
  mlir::Value result = op->getResult(0);
  return {*getStorage(result.getType()), getShape(result)};
}

/// Visits the indices of a shape in row-major order, and keeps the offset of
/// the current index into each of several strided arrays.
class Cursor {
public:
  explicit Cursor(llvm::ArrayRef<int64_t> shape)
      : shape(shape), index(shape.size(), 0) {}

  void addArray(llvm::ArrayRef<int64_t> strides, int64_t start = 0);
  /// Adds a dense array that broadcasts to the shape.
  void addBroadcastArray(llvm::ArrayRef<int64_t> arrayShape);

  llvm::ArrayRef<int64_t> getIndex() const { return index; }
  int64_t getOffset(size_t array) const { return arrays[array].offset; }

  /// A row is all that differs only in the last index.
  int64_t getRowLength() const { return shape.empty() ? 1 : shape.back(); }
  int64_t getStrideInRow(size_t array) const {
    return shape.empty() ? 0 : arrays[array].strides.back();
  }

  void advance() { advance(shape.size()); }
  void advanceRow() { advance(std::max<size_t>(shape.size(), 1) - 1); }

private:
  void advance(size_t axes) {
    for (size_t axis = axes; axis-- > 0;) {
      bool wraps = ++index[axis] == shape[axis];
      for (Array &array : arrays)
        array.offset += array.strides[axis] * (wraps ? 1 - shape[axis] : 1);
      if (!wraps)
        return;
      index[axis] = 0;
    }
  }

  struct Array {
    Shape strides;
    int64_t offset;
  };
  Shape shape;
  Shape index;
  llvm::SmallVector<Array, 4> arrays;
};

/// The strides of a dense row-major array.
Shape getStrides(llvm::ArrayRef<int64_t> shape);

/// The input pixel under each tap of a window, or none for a tap on padding.
using Taps = llvm::SmallVector<std::optional<int64_t>>;
/// `outputIndex` starts with the batch.
Taps findTaps(const Window &window, llvm::ArrayRef<int64_t> inputShape,
              llvm::ArrayRef<int64_t> outputIndex);

Tensor evaluate(ElementwiseOp op, const Frame &frame);
Tensor evaluate(MapOp op, const Frame &frame);
Tensor evaluate(ConvOp op, const Frame &frame);
Tensor evaluate(MatMulOp op, const Frame &frame);
Tensor evaluate(PoolOp op, const Frame &frame);
Tensor evaluate(ReduceOp op, const Frame &frame);
Tensor evaluate(SoftmaxOp op, const Frame &frame);
Tensor evaluate(HardmaxOp op, const Frame &frame);
Tensor evaluate(LayerNormOp op, const Frame &frame);
Tensor evaluate(RmsNormOp op, const Frame &frame);
Tensor evaluate(AttentionOp op, const Frame &frame);
Tensor evaluate(QuantizeOp op, const Frame &frame);
Tensor evaluate(DequantizeOp op, const Frame &frame);

Tensor evaluate(BlockMatMulOp op, const Frame &frame);
llvm::Expected<Tensor> evaluate(BlockGatherOp op, const Frame &frame);
Tensor evaluate(RoundRowsOp op, const Frame &frame);

/// For ops that keep the bytes as they are.
Tensor evaluateCopy(mlir::Operation *op, const Frame &frame);
Tensor evaluate(BroadcastOp op, const Frame &frame);
Tensor evaluate(TransposeOp op, const Frame &frame);
Tensor evaluate(PadOp op, const Frame &frame);
Tensor evaluate(SliceOp op, const Frame &frame);
Tensor evaluate(ConcatOp op, const Frame &frame);
Tensor evaluate(IotaOp op, const Frame &frame);
llvm::Expected<Tensor> evaluate(GatherOp op, const Frame &frame);

Tensor evaluate(CumulativeOp op, const Frame &frame);
llvm::Expected<Tensor> evaluate(ScatterOp op, const Frame &frame);
Tensor evaluate(TopKOp op, const Frame &frame);
Tensor evaluate(SuppressOp op, const Frame &frame);

Tensor evaluate(SnapOp op, const Frame &frame);
Tensor evaluate(ConvWeightGradOp op, const Frame &frame);
Tensor evaluate(PoolGradOp op, const Frame &frame);
Tensor evaluate(GatherGradOp op, const Frame &frame);

} // namespace qopt::reference

#endif // QOPT_IR_INTERPRETER_EVALUATE_H
