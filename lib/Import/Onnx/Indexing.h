// Reading and writing at indices that the graph computes.

#ifndef QOPT_IMPORT_ONNX_INDEXING_H
#define QOPT_IMPORT_ONNX_INDEXING_H

#include "Import/Onnx/ExpressionBuilder.h"

namespace qopt::onnx_import {

/// Counts negative indices from the end, and makes one that is out of range an
/// error. As part of an offset, it would land in another row unnoticed.
mlir::Value resolveIndices(ExpressionBuilder &graph, mlir::Value indices,
                           Size size);

/// The row-major offsets of coordinates, which broadcast together.
mlir::Value linearize(ExpressionBuilder &graph,
                      llvm::ArrayRef<mlir::Value> coordinates,
                      llvm::ArrayRef<Size> sizes);
llvm::SmallVector<mlir::Value> delinearize(ExpressionBuilder &graph,
                                           mlir::Value offsets,
                                           llvm::ArrayRef<Size> sizes);

/// Looks up `data` at coordinates on its leading axes.
mlir::Value gatherAt(ExpressionBuilder &graph, mlir::Value data,
                     llvm::ArrayRef<mlir::Value> coordinates);
/// The reverse: `updates` has the coordinates' shape, then the other axes of
/// `data`.
mlir::Value scatterAt(ExpressionBuilder &graph, mlir::Value data,
                      llvm::ArrayRef<mlir::Value> coordinates,
                      mlir::Value updates,
                      std::optional<Function> function = {});

/// The coordinates of the elements that `indices` names along one axis.
llvm::SmallVector<mlir::Value> locateAlong(ExpressionBuilder &graph,
                                           mlir::Value indices, int64_t axis);

/// The offsets of the true elements of a tensor of bools.
mlir::Value findTrue(ExpressionBuilder &graph, mlir::Value flags);

/// For each spatial axis, the position that each tap of each window reads,
/// which may be on padding. They broadcast to the window's sizes followed by
/// `counts`.
llvm::SmallVector<mlir::Value> locateTaps(ExpressionBuilder &graph,
                                          const Window &window,
                                          llvm::ArrayRef<Size> counts);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_INDEXING_H
