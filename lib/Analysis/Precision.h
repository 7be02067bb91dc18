// Where static 8-bit scales would lose too much: around softmax and layer norm.

#ifndef QOPT_ANALYSIS_PRECISION_H
#define QOPT_ANALYSIS_PRECISION_H

#include "Analysis/Dataflow.h"
#include "qopt/Support/Tensor.h"

namespace qopt {

struct PrecisionNeeds {
  /// The values that lead, through elementwise and movement ops alone, to an op
  /// that must read floats; with that op.
  llvm::DenseMap<mlir::Value, mlir::Operation *> floatReaders;
  /// The factors of contractions whose scales are found at run time, with why.
  llvm::DenseMap<mlir::OpOperand *, std::string> dynamicUses;
};

/// `isDynamic` says whether the user wants, or forbids, dynamic scales on an
/// op.
PrecisionNeeds findPrecisionNeeds(
    mlir::Block &block, const ConstantValues &constants,
    llvm::function_ref<std::optional<bool>(mlir::Operation *)> isDynamic);

/// The axes of a contraction's factor along which a dynamic scale must not
/// vary, so that it can be applied after the sum. Empty for a filter.
Shape getScaleAxes(mlir::OpOperand &factor);

} // namespace qopt

#endif // QOPT_ANALYSIS_PRECISION_H
