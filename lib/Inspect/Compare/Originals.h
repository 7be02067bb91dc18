// What a Q/DQ graph held before it was rounded, recovered from the float model
// by source names.

#ifndef QOPT_INSPECT_COMPARE_ORIGINALS_H
#define QOPT_INSPECT_COMPARE_ORIGINALS_H

#include "Inspect/Compare/Layers.h"

namespace qopt {

/// The values are constants in the Q/DQ function that nothing uses yet.
struct Original {
  /// In the scale of the quantized model, which may not be the float model's.
  mlir::Value weight;
  /// The stored weight less `weight`. Null if the float model has no match.
  mlir::Value weightError;
  /// Null unless the stored bias differs from the float model's.
  mlir::Value bias;
  mlir::Value biasError;
  /// For an activation: a clamp that another tool dropped, because quantizing
  /// clamps too.
  std::optional<Range> impliedClamp;
  /// Counts the weight's codes.
  CodeTally tally;
  double evenShare = 1;
};

/// One for each site. Both functions are prepared.
std::vector<Original> recoverOriginals(llvm::ArrayRef<RoundingSite> sites,
                                       mlir::func::FuncOp floatFunction);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_ORIGINALS_H
