// Decides which weights get blocks, and of how many bits.

#ifndef QOPT_QUANTIZE_BLOCKS_LAYERS_H
#define QOPT_QUANTIZE_BLOCKS_LAYERS_H

#include "Base/Numerics/BlockRounding.h"
#include "Quantize/Recipe/Recipe.h"
#include "qopt/Support/Tensor.h"

#include <deque>

namespace qopt {

/// One matrix, which is stored once.
struct BlockWeight {
  MatrixView values;
  int64_t bits = 8;
  llvm::SmallVector<MatMulOp, 1> matmuls;
  llvm::SmallVector<GatherOp, 1> gathers;
};

/// Weights that multiply one input, with blocks of one size.
struct BlockGroup {
  int64_t getDepth() const { return weights.front().values.depth; }

  /// Null for a table that is only looked up in.
  mlir::Value input;
  int64_t blockSize = 0;
  llvm::SmallVector<BlockWeight, 1> weights;
};

struct BlockLayers {
  std::vector<BlockGroup> groups;
  /// Weights that the IR holds in another form than plain floats.
  std::deque<Tensor> expanded;
};

BlockLayers findBlockLayers(mlir::ModuleOp module, const Recipe &recipe);

} // namespace qopt

#endif // QOPT_QUANTIZE_BLOCKS_LAYERS_H
