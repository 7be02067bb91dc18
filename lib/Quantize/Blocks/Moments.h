// Runs a float model on data, for what its layers' inputs are like.

#ifndef QOPT_QUANTIZE_BLOCKS_MOMENTS_H
#define QOPT_QUANTIZE_BLOCKS_MOMENTS_H

#include "Quantize/Blocks/Blocks.h"
#include "Quantize/Blocks/Layers.h"

namespace qopt {

/// One entry for each group. It is empty if the data never reached the group.
mlir::FailureOr<std::vector<InputKnowledge>>
gatherMoments(mlir::ModuleOp module, llvm::ArrayRef<BlockGroup> groups,
              const BlockData &data);

/// Without data, the gain of a normalization still tells large inputs apart.
InputKnowledge guessPowers(mlir::Value input);

} // namespace qopt

#endif // QOPT_QUANTIZE_BLOCKS_MOMENTS_H
