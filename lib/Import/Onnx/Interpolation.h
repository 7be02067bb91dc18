// Reading between the elements of an axis, at positions that the graph
// computes.

#ifndef QOPT_IMPORT_ONNX_INTERPOLATION_H
#define QOPT_IMPORT_ONNX_INTERPOLATION_H

#include "Import/Onnx/ExpressionBuilder.h"

namespace qopt::onnx_import {

/// One term of a weighted sum: an index of i64, which may lie outside its axis.
struct WeightedIndex {
  mlir::Value index;
  mlir::Value weight;
};

/// The terms for the position `whole + fraction`, where the fraction is from 0
/// to 1. With a `cubicCoefficient` there are four, and else two.
llvm::SmallVector<WeightedIndex>
getNeighbours(ExpressionBuilder &graph, mlir::Value whole, mlir::Value fraction,
              std::optional<double> cubicCoefficient);

/// The nearest index inside an axis of `size`.
mlir::Value clampIndex(ExpressionBuilder &graph, mlir::Value index, Size size);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_INTERPOLATION_H
