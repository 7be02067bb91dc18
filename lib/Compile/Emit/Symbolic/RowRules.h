// Which ops can run on a chunk of rows at a time.

#ifndef QOPT_COMPILE_EMIT_SYMBOLIC_ROWRULES_H
#define QOPT_COMPILE_EMIT_SYMBOLIC_ROWRULES_H

#include "Compile/Emit/Symbolic/SymbolicKernel.h"
#include "IR/Dialect/Shapes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace qopt::codegen {

inline bool isTensor(Value value) {
  return llvm::isa<mlir::TensorType>(value.getType());
}
inline bool isSymbolic(Value value) {
  return isTensor(value) && !getTensorType(value).hasStaticShape();
}

/// How many leading axes make up the rows.
inline int64_t countRowAxes(Value tensor) {
  llvm::ArrayRef<int64_t> shape = getShape(tensor);
  return shape.rend() - std::find(shape.rbegin(), shape.rend(), anySize);
}

inline bool isPointwise(ConvOp op) {
  return llvm::all_of(getWindow(op), [](const WindowAxis &axis) {
    return axis.size == 1 && axis.stride == 1 && axis.inputDilation == 1 &&
           axis.before == 0 && axis.after == 0;
  });
}

/// How an op's operands lie against the rows of its result.
class RowRules {
public:
  RowRules(SymbolicLibrary &library, mlir::Operation *op)
      : library(library), op(op), result(op->getResult(0)),
        rank(getRank(result)), axes(countRowAxes(result)) {}

  Extent countRows() const { return countRows(result); }

  /// Whether each row of the result needs only that row of symbolic operands.
  bool isRowwise() const {
    auto fused = llvm::dyn_cast<TailOpInterface>(op);
    return isRowwiseBeforeEpilogue() &&
           (!fused || llvm::all_of(fused.getTailOperands(), [&](Value operand) {
             return fits(operand);
           }));
  }

  bool isRowwiseBeforeEpilogue() const {
    if (axes == 0)
      return !llvm::isa<ObserveOp>(op) &&
             llvm::all_of(op->getOperands(), [&](Value operand) {
               return isTensor(operand) ? !isSymbolic(operand)
                                        : getConstantSize(operand).has_value();
             });
    auto hasStaticBias = [](auto contraction) {
      return !contraction.getBias() || !isSymbolic(contraction.getBias());
    };
    return llvm::TypeSwitch<mlir::Operation *, bool>(op)
        .Case([](MapOp) { return true; })
        .Case([&](ElementwiseOp) {
          return llvm::all_of(op->getOperands(),
                              [&](Value operand) { return fits(operand); });
        })
        .Case<QuantizeOp, DequantizeOp, BitcastOp>(
            [&](auto) { return isAligned(op->getOperand(0)); })
        .Case<SoftmaxOp, LayerNormOp, RmsNormOp>([&](auto rows) {
          return axes < rank && isAligned(rows.getInput());
        })
        .Case([&](ReduceOp reduce) {
          return axes <= reduce.getAxes().front() &&
                 isAligned(reduce.getInput());
        })
        .Case([&](ReshapeOp reshape) {
          return countRows(reshape.getInput()) == countRows();
        })
        .Case([&](PoolOp pool) {
          return axes == 1 && isAligned(pool.getInput());
        })
        .Case([&](ConvOp conv) {
          return (axes == 1 || isPointwise(conv)) &&
                 isAligned(conv.getInput()) && hasStaticBias(conv);
        })
        .Case([&](MatMulOp matmul) {
          Value input = matmul.getInput(), weight = matmul.getWeight();
          return axes < rank && hasStaticBias(matmul) &&
                 (axes < rank - 1
                      ? fits(input) && fits(weight)
                      : isAligned(input) && isShared(weight, rank - 2));
        })
        .Default(false);
  }

  bool fits(Value operand) const {
    return isAligned(operand) || isShared(operand, axes);
  }

  /// The smallest shape that `operand` broadcasts to and that is aligned.
  Extents getAlignedShape(Value operand) const {
    Extents shape = library.getExtents(result);
    Shape own = extendRank(getShape(operand), rank);
    for (int64_t axis : llvm::seq(axes, rank))
      if (own[axis] == 1)
        shape[axis] = 1;
    return shape;
  }

  std::optional<int64_t> getConstantSize(Value size) const {
    return library.function.shapes.getSizes(anySize, size)[0].getConstant();
  }

private:
  Extent countRows(Value tensor) const {
    Extents shape = library.getExtents(tensor);
    return multiply(llvm::ArrayRef(shape).take_front(countRowAxes(tensor)));
  }

  bool isAligned(Value operand) const {
    Extents own = library.getExtents(operand);
    return getRank(operand) == rank && countRowAxes(operand) == axes &&
           std::equal(own.begin(), own.begin() + axes,
                      library.getExtents(result).begin());
  }

  /// Whether `operand` is the same all along the first `leading` axes.
  bool isShared(Value operand, int64_t leading) const {
    Shape own = extendRank(getShape(operand), rank);
    return !isSymbolic(operand) &&
           countElements(llvm::ArrayRef(own).take_front(leading)) == 1;
  }

  SymbolicLibrary &library;
  mlir::Operation *op;
  Value result;
  int64_t rank;
  int64_t axes;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_SYMBOLIC_ROWRULES_H
