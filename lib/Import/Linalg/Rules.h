// The rules of the conversion. Each builds the counterpart of an op from those
// of its operands, and gives null if the op is not of the form it knows.

#ifndef QOPT_IMPORT_LINALG_RULES_H
#define QOPT_IMPORT_LINALG_RULES_H

#include "Import/Linalg/Body.h"

namespace qopt::linalg_import {

/// A convolution, a matrix product or a pool, in any layout.
mlir::Value convertContraction(ViewBuilder &graph, mlir::linalg::LinalgOp op);

/// Result `number` of any op: its body as elementwise ops, then a reduction.
mlir::Value convertGeneric(ViewBuilder &graph, mlir::linalg::LinalgOp op,
                           Body &body, unsigned number);

mlir::Value convertInsertion(ViewBuilder &graph,
                             mlir::tensor::InsertSliceOp op);

/// A concatenation as JAX writes it: each element is read from the tensor that
/// its index selects.
mlir::Value convertConcatenation(ViewBuilder &graph, mlir::linalg::LinalgOp op);

/// `count` indices, from a `first` that may depend on data.
mlir::Value countFrom(ViewBuilder &graph, mlir::OpFoldResult first,
                      mlir::OpFoldResult count, int64_t stride);

/// Any op on tensors that has no loops of its own.
mlir::Value convertTensorOp(ViewBuilder &graph, mlir::Operation *op);

/// How a result takes in one `term` in each iteration.
struct Accumulation {
  Function function;
  mlir::Value term;
  bool skipsNaN = false;
};
std::optional<Accumulation> matchAccumulation(mlir::linalg::LinalgOp op,
                                              unsigned number);

/// What the body yields for these constants as its arguments, by upstream's
/// folds. An argument that is null is unknown. Empty if a result is unknown.
llvm::SmallVector<mlir::Attribute>
foldBody(mlir::linalg::LinalgOp op, llvm::ArrayRef<mlir::Attribute> arguments);

/// The combiner that repeats `add`, `min`, `max`, `and` or `or`.
Combiner getCombiner(Function function);

/// Combines `total` with the value that it started from, unless that is idle.
mlir::Value includeInitial(ViewBuilder &graph, Function function,
                           mlir::Value total, mlir::Value initial);

/// Where an `insert_slice` puts its source along one axis.
struct Placement {
  int64_t before = 0;
  int64_t stride = 1;
  int64_t after = 0;

  bool isWhole() const { return before == 0 && stride == 1 && after == 0; }
};
/// One for each axis, if they are static.
std::optional<llvm::SmallVector<Placement>>
getPlacements(mlir::tensor::InsertSliceOp op);

/// Whether `size` is known to be that of an axis of a tensor of the source.
bool isSizeOf(mlir::OpFoldResult size, mlir::Value tensor, int64_t axis);

} // namespace qopt::linalg_import

#endif // QOPT_IMPORT_LINALG_RULES_H
