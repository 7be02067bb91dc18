// The direct form of convolution and matmul: its dot product, and how it reads
// its factors.

#ifndef QOPT_COMPILE_FORMS_CONTRACTION_H
#define QOPT_COMPILE_FORMS_CONTRACTION_H

#include "Compile/Forms/SplitLayout.h"
#include "Compile/Forms/Unit.h"

namespace qopt::codegen {

/// What a k-group costs, for choosing a tile.
struct DotCost {
  /// Cycles for one accumulator, at full throughput.
  double cycles;
  /// Cycles before an accumulator can be added to again.
  double latency;
  /// Besides those for accumulators and weights.
  int64_t spareRegisters;
};

/// `kind` is none for floats.
DotCost getDotCost(std::optional<DotKind> kind);

struct Contraction {
  /// All but the tile follows from `op`, a convolution or a matmul.
  Contraction(const Unit &unit, mlir::Operation *op, TileShape tile = {});

  /// The registers that hold the sums of a tile.
  int64_t countSums(int64_t rows, int64_t vectors) const;
  /// For one tap of one tile.
  double estimateCycles(TileShape tile) const;

  TiledProblem problem;
  WeightLayout layout;
  DotCost cost;
  int64_t lanes;
  /// How the input is rewritten, if it is split.
  std::optional<SplitLayout> split;
  /// The packed weights of each batch, as `TiledProblem::batchStrides`.
  Extents weightBatchStrides;
  /// How far apart the inputs of two groups are.
  Extent groupStride;
  /// Whether each tile of weights fetches the next one into the cache.
  bool prefetches = false;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_CONTRACTION_H
