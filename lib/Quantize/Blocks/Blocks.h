// Gives a float model block-wise weights.

#ifndef QOPT_QUANTIZE_BLOCKS_BLOCKS_H
#define QOPT_QUANTIZE_BLOCKS_BLOCKS_H

#include "Base/Data/PhotoOptions.h"
#include "IR/Dialect/State.h"
#include "Quantize/Recipe/Recipe.h"
#include "qopt/Calibration.h"

namespace qopt {

struct BlockData {
  bool empty() const { return path.empty() && !samples; }

  std::string path;
  PhotoOptions photos;
  /// In place of `path`.
  const Samples *samples = nullptr;
  StatePorts states;
  unsigned threads = 0;
  /// Is shown all the inputs of each run.
  std::function<void(llvm::ArrayRef<Tensor>)> watchInputs;
};

/// Replaces the matmuls and gathers that `recipe` asks blocks for, and rounds
/// the caches if it asks for that. Marks attention to stay in float.
mlir::LogicalResult quantizeBlocks(mlir::ModuleOp module, const Recipe &recipe,
                                   const BlockData &data);

/// A copy of a float model that packs each large weight when it is used, so
/// that running it takes no second copy of them.
mlir::OwningOpRef<mlir::ModuleOp> copyForOneUse(mlir::ModuleOp module,
                                                mlir::IRMapping &mapping);

} // namespace qopt

#endif // QOPT_QUANTIZE_BLOCKS_BLOCKS_H
