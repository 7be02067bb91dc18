// The arithmetic of a contraction's tile. Each k-group broadcasts a word of
// each row's input, and multiplies it with a few vectors of packed weights.

#ifndef QOPT_COMPILE_EMIT_KERNELS_DOTARITHMETIC_H
#define QOPT_COMPILE_EMIT_KERNELS_DOTARITHMETIC_H

#include "Compile/Emit/Kernels/Packing.h"

namespace qopt::codegen {

/// A convolution or a matmul.
struct Contraction {
  TiledProblem problem;
  WeightLayout layout;
  /// The packed weights of each batch, as `TiledProblem::batchStrides`.
  Shape weightBatchStrides;
  /// How far apart the inputs of two groups are.
  int64_t groupStride = 0;
  /// The weights as `layout` describes them.
  Value weights;
  /// Whether each tile of weights fetches the next one into the cache.
  bool prefetches = false;
};

class DotArithmetic : public TileArithmetic {
public:
  DotArithmetic(Kernel &kernel, const Contraction &contraction, Value packed);

  Values start(const Tile &tile) override;
  Values addTap(const Tile &tile, Index tap, llvm::ArrayRef<Pointer> pixels,
                Values sums) override;
  Value finishRow(const Tile &tile, int64_t row, Index pixel,
                  llvm::ArrayRef<Value> sums) override;

protected:
  /// Where a tap's run starts, in each row's input and in the weights.
  struct Run {
    llvm::SmallVector<Pointer> inputs;
    Pointer weights;
  };

  Run locate(const Tile &tile, Index tap, llvm::ArrayRef<Pointer> pixels);
  /// Adds `count` whole k-groups, from the one numbered `first`.
  Values addKGroups(const Run &run, Index first, int64_t count, Values sums);
  /// Adds the k-group numbered `first`, and all of the run that follows it.
  Values addRest(const Run &run, int64_t first, Values sums);
  Value dot(Value sum, Value input, Value factor);
  /// One word of input, in every lane.
  Value loadInput(const Pointer &input);
  Values loadFactors(const Pointer &words);
  /// The row tiles share out the fetching of these k-groups of the next tile.
  void prefetch(const Pointer &words, int64_t kGroups);

  Kernel &kernel;
  const Contraction &contraction;
  const WeightLayout &layout;
  int64_t lanes;
  int64_t vectors;

private:
  void addKGroup(llvm::ArrayRef<Pointer> inputs, Index offset, KGroup kGroup,
                 const Pointer &words, Values &sums);

  /// One more than `vectors` if the weights have a zero point.
  int64_t perRow;
  Pointer weights;
  std::optional<Pointer> zeroPoints;
  Pointer tileWeights;
  Index rowTile;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_DOTARITHMETIC_H
