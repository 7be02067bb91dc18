// Evaluates the scalar code in a Linalg op for all of its iterations at once.

#ifndef QOPT_IMPORT_LINALG_BODY_H
#define QOPT_IMPORT_LINALG_BODY_H

#include "Import/Linalg/ViewBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace qopt::linalg_import {

/// For each axis of an operand, the loop that indexes it, if it is just that.
Shape getLoops(mlir::AffineMap map);

/// The trip count of each loop, if the operands have counterparts that tell.
std::optional<Sizes> getLoopSizes(ViewBuilder &graph,
                                  mlir::linalg::LinalgOp op);

/// Whether a scalar is computed from the elements of a tensor.
bool dependsOnData(mlir::OpFoldResult scalar);

/// A scalar becomes a tensor with one axis for each loop, of size 1 where the
/// scalar does not depend on the loop; or of rank 0, if it depends on none.
class Body {
public:
  using Value = mlir::Value;

  /// Without an op there are no loops, and only scalars outside can be asked.
  explicit Body(ViewBuilder &graph, mlir::linalg::LinalgOp op = {},
                Sizes loopSizes = {});

  /// Null if the scalar cannot be expressed, or depends on earlier iterations.
  Value evaluate(Value scalar);
  /// The element of `operand` that each iteration reads.
  Value read(mlir::OpOperand &operand);
  /// The index of each iteration along `loop`.
  Value getIndices(int64_t loop);
  Value toData(mlir::OpFoldResult size);
  /// The first op that has no counterpart although its operands do, or null.
  mlir::Operation *findCulprit();

  const Sizes &getLoopSizes() const { return loopSizes; }
  /// 0, 1, 2...: the labels of the axes of a result of `evaluate`.
  const Shape &getLabels() const { return labels; }

private:
  Value compute(Value scalar);
  Value evaluate(mlir::AffineExpr expression);
  Value lookUp(Value table, llvm::ArrayRef<Value> indices);
  Value lookUpFlat(Value table, llvm::ArrayRef<Value> indices);
  Value toLoops(Value x, llvm::ArrayRef<int64_t> loops);

  ViewBuilder &graph;
  mlir::linalg::LinalgOp op;
  Sizes loopSizes;
  Shape labels;
  llvm::SmallVector<Value> loopIndices;
  llvm::DenseMap<Value, Value> values;
};

} // namespace qopt::linalg_import

#endif // QOPT_IMPORT_LINALG_BODY_H
