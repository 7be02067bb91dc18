// Ops that treat the indices of one axis alike can compute any few of them,
// with the same bytes. Those indices are called rows here, whatever the axis.

#ifndef QOPT_COMPILE_LEGALIZE_ROWOPS_H
#define QOPT_COMPILE_LEGALIZE_ROWOPS_H

#include "IR/Analysis/SizeAnalysis.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace qopt::codegen {

/// An op, and the ops before it that only it needs, row for row.
class RowOps {
public:
  /// Nothing if `last` mixes the indices of this axis of its result.
  static std::optional<RowOps> find(mlir::Operation *last, int64_t axis,
                                    SizeAnalysis &sizes);

  /// In the order of the graph.
  llvm::SmallVector<mlir::Operation *> getOps() const;
  /// With the axis of its rows.
  std::pair<mlir::Operation *, int64_t> getLast() const { return axes.front(); }
  /// The values with rows that the ops read from outside.
  llvm::SetVector<mlir::Value> getInputs() const;

  /// Makes the ops compute `count` rows. `cut` gives those rows of a value that
  /// `user` reads from outside, and is called once for each such value.
  void narrow(mlir::OpFoldResult count,
              llvm::function_ref<mlir::Value(mlir::Value, int64_t axis,
                                             mlir::Operation *user)>
                  cut) const;

private:
  /// Each op with the axis of its rows, users first.
  llvm::MapVector<mlir::Operation *, int64_t> axes;
  /// The same for each operand of theirs that has rows.
  llvm::MapVector<mlir::OpOperand *, int64_t> operandAxes;
};

/// Moves each slice, and each gather of one constant index, up through the ops
/// that only it needs, so that they compute no rows that are dropped.
void dropUnusedRows(SizeAnalysis &sizes);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_LEGALIZE_ROWOPS_H
