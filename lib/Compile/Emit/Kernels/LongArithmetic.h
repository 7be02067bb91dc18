// The arithmetic of a contraction with a 16-bit factor. Its products are summed
// in 32-bit registers for as long as they cannot overflow. Each such block is
// then added to totals on the stack, which are doubles and so stay exact.

#ifndef QOPT_COMPILE_EMIT_KERNELS_LONGARITHMETIC_H
#define QOPT_COMPILE_EMIT_KERNELS_LONGARITHMETIC_H

#include "Compile/Emit/Kernels/DotArithmetic.h"

namespace qopt::codegen {

/// What the input's zero point adds to a sum whose centered weights add up to
/// `weightSums`, in doubles.
Value emitZeroPointTerm(Emitter &emitter, Value weightSums, int32_t zeroPoint);

class LongArithmetic : public DotArithmetic {
public:
  /// `op` is the convolution or matmul.
  LongArithmetic(Kernel &kernel, const Contraction &contraction, Value packed,
                 mlir::Operation *op);

  Values start(const Tile &tile) override;
  Values addTap(const Tile &tile, const Index &tap,
                llvm::ArrayRef<Pointer> pixels, Values sums) override;
  Value finishRow(const Tile &tile, int64_t row,
                  llvm::ArrayRef<Value> sums) override;

private:
  /// Whether a block holds several taps, but not all. A count of the block's
  /// taps then follows the sums, since taps on padding are not visited.
  bool countsTaps() const;
  Values addCountedTap(const Run &run, Values sums);
  /// The total of the accumulator `number`, with `sum` added.
  Value addToTotal(int64_t number, Value sum, Value factor = {});
  /// Moves `sums`, times `factor` if there is one, to the totals.
  Values endBlock(Values sums, Value factor = {});

  /// The most k-groups in a block.
  int64_t blockKGroups;
  /// None if the whole sum fits 32 bits.
  std::optional<Pointer> totals;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_LONGARITHMETIC_H
