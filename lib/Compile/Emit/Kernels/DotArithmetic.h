// The arithmetic of a contraction's tile. Each k-group broadcasts a word of
// each row's input, and multiplies it with a few vectors of packed weights.

#ifndef QOPT_COMPILE_EMIT_KERNELS_DOTARITHMETIC_H
#define QOPT_COMPILE_EMIT_KERNELS_DOTARITHMETIC_H

#include "Compile/Emit/Kernels/TileLoop.h"
#include "Compile/Forms/Contraction.h"

namespace qopt::codegen {

class DotArithmetic : public TileArithmetic {
public:
  DotArithmetic(Kernel &kernel, const Contraction &contraction, Value packed);

  Values start(const Tile &tile) override;
  Values addTap(const Tile &tile, const Index &tap,
                llvm::ArrayRef<Pointer> pixels, Values sums) override;
  Value finishRow(const Tile &tile, int64_t row,
                  llvm::ArrayRef<Value> sums) override;

protected:
  /// Where a tap's run starts, in each row's input and in the weights.
  struct Run {
    llvm::SmallVector<Pointer> inputs;
    Pointer weights;
  };

  Run locate(const Tile &tile, const Index &tap,
             llvm::ArrayRef<Pointer> pixels);
  /// Adds `count` whole k-groups, from the one numbered `first`.
  Values addKGroups(const Run &run, const Index &first, const Extent &count,
                    Values sums);
  /// Adds the k-group numbered `first`, and all of the run that follows it.
  Values addRest(const Run &run, const Extent &first, Values sums);
  Value dot(Value sum, Value input, Value factor);
  /// One word of input, in every lane. Only `count` elements of it are read.
  Value loadInput(const Pointer &input, const Extent &count = 4);
  Values loadFactors(const Pointer &words);
  /// The row tiles share out the fetching of these k-groups of the next tile.
  void prefetch(const Pointer &words, int64_t kGroups);

  Kernel &kernel;
  const Contraction &contraction;
  const WeightLayout &layout;
  int64_t lanes;
  int64_t vectors;

private:
  virtual void addKGroup(llvm::ArrayRef<Pointer> inputs, const Index &offset,
                         const KGroup &kGroup, const Pointer &words,
                         Values &sums);

  /// One more than `vectors` if the weights have a zero point.
  int64_t perRow;
  Pointer weights;

  Pointer tileWeights;
  Index rowTile;
  int64_t rowTiles = 1;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_DOTARITHMETIC_H
