// Rearranges the axes of tensors with as few ops as it can.

#ifndef QOPT_IMPORT_LINALG_VIEWBUILDER_H
#define QOPT_IMPORT_LINALG_VIEWBUILDER_H

#include "IR/Dialect/GraphBuilder.h"

namespace qopt::linalg_import {

using Sizes = llvm::SmallVector<mlir::OpFoldResult>;

/// What is known of the values made so far in one function.
struct Conversion {
  /// For a tensor of the source, the one that takes its place.
  llvm::DenseMap<mlir::Value, mlir::Value> counterparts;
  /// For a broadcast, what it repeats.
  llvm::DenseMap<mlir::Value, mlir::Value> repeated;
  /// For a reshape that only adds or drops axes of size 1, what it reshapes.
  llvm::DenseMap<mlir::Value, mlir::Value> viewed;
};

/// The element type that qopt computes `type` in: f32 for f64, i64 for index,
/// and null if there is none.
mlir::Type getComputeType(mlir::Type type);

/// The one number that fills a constant, if `value` is such.
std::optional<double> getSplat(mlir::Value value);

/// Linalg spells out each broadcast: a bias is as large as the result. These
/// methods keep a broadcast outermost, so that its reader can see through it.
/// As in `GraphBuilder`, a null operand gives a null result.
class ViewBuilder : public GraphBuilder {
public:
  /// The label of an axis of size 1 that stands for nothing.
  static constexpr int64_t unlabeled = -1;

  ViewBuilder(mlir::OpBuilder &builder, mlir::Location location,
              Conversion &conversion)
      : GraphBuilder(builder, location), conversion(conversion) {}

  /// The counterpart of a tensor of the source; null if it can have none.
  Value get(Value source) const;
  /// A scalar becomes a tensor of rank 0.
  Value convertConstant(mlir::Attribute value);
  Size index(int64_t value) { return getBuilder().getIndexAttr(value); }

  /// Broadcasts, unless `x` has these sizes.
  Value expand(Value x, llvm::ArrayRef<Size> sizes);
  /// What `x` repeats if it is a broadcast, or else `x`.
  Value getRepeated(Value x) const;
  /// Puts axes of size 1 in front.
  Value withRank(Value x, int64_t rank);

  /// Moves each axis from the place of its label in `from` to the place in
  /// `to`. An axis that only one of the lists has is of size 1.
  Value relabel(Value x, llvm::ArrayRef<int64_t> from,
                llvm::ArrayRef<int64_t> to);
  /// Makes axis `i` out of the next `counts[i]` axes, which may be none.
  Value merge(Value x, llvm::ArrayRef<int64_t> counts);
  /// The inverse of `merge`.
  Value split(Value x, llvm::ArrayRef<int64_t> counts,
              llvm::ArrayRef<Size> sizes);

private:
  /// A reshape that only merges axes, or only splits them.
  Value view(Value x, llvm::ArrayRef<Size> sizes);
  Sizes mergeSizes(Value x, llvm::ArrayRef<int64_t> counts);

  Conversion &conversion;
};

} // namespace qopt::linalg_import

#endif // QOPT_IMPORT_LINALG_VIEWBUILDER_H
