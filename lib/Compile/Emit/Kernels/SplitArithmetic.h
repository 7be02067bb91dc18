// The arithmetic of a contraction whose input was split; see SplitLayout.h.

#ifndef QOPT_COMPILE_EMIT_KERNELS_SPLITARITHMETIC_H
#define QOPT_COMPILE_EMIT_KERNELS_SPLITARITHMETIC_H

#include "Compile/Emit/Kernels/DotArithmetic.h"

namespace qopt::codegen {

class SplitArithmetic : public DotArithmetic {
public:
  SplitArithmetic(Kernel &kernel, const Contraction &contraction, Value packed);

  Values addTap(const Tile &tile, const Index &tap,
                llvm::ArrayRef<Pointer> pixels, Values sums) override;

private:
  Values addBlocks(const Run &run, const Pointer &limits, const Index &first,
                   int64_t count, Values sums);
  /// `narrow` and `wide` have a bit for each block from `first` on.
  Values addMixedBlocks(const Run &run, const Index &first, Value narrow,
                        Value wide, Values sums);
  /// A bit for each of these blocks whose sum may not fit 16 bits.
  Value findWideBlocks(const Run &run, const Pointer &limits,
                       const Index &first, int64_t count);
  /// Adds to the sums in `spilled`.
  void addNarrowBlock(const Run &run, const Index &block);
  Values addWideBlocks(const Run &run, const Index &first, int64_t count,
                       Values sums);
  Index countRemainders(const Pointer &input);
  Values addRemainders(const Run &run, Values sums);
  /// The sums of a block's halves, in every lane.
  Value loadHalfSums(const Pointer &input, const Index &block);
  void addToRow(int64_t row, Value addend, Values &sums);

  const SplitLayout &split;
  Pointer normLimits;
  /// A narrow block needs all registers for its own sums.
  Pointer spilled;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_SPLITARITHMETIC_H
