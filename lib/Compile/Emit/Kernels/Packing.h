// Lays weights out in the order in which a contraction reads them.

#ifndef QOPT_COMPILE_EMIT_KERNELS_PACKING_H
#define QOPT_COMPILE_EMIT_KERNELS_PACKING_H

#include "Compile/Emit/Kernels/TileLoop.h"
#include "Compile/Emit/WeightCache.h"

namespace qopt::codegen {

/// One k-group of the sum over a tap's run of adjacent inputs.
struct KGroup {
  /// Where in the run the k-group loads.
  int64_t offset;
  /// The elements of the load that count; the others get a weight of zero. The
  /// last k-group moves back so that it never reads past the run, unless the
  /// input was split, which pads it.
  int64_t first;
  int64_t end;
};

/// Codes that lack the sign which a dot product takes have their top bit
/// flipped, which shifts their zero point by half their range.
bool needsFlip(const Quantization &codes, bool asSigned);
int32_t getZeroPointAs(const Quantization &codes, bool asSigned,
                       int64_t channel = 0);
Value emitFlip(Emitter &emitter, Value codes);

/// What is added to weights that must be unsigned.
inline constexpr int32_t unsignedWeightOffset = 128;

/// Packed weights are 32-bit words, as `[batch][group][column tile]`. A tile of
/// bytes starts with the value that each accumulator starts from, unless that
/// is 0. Then come the words for `[tap][k-group][column]`: a float, two i16, or
/// four bytes.
///
/// Widened factors have their zero points subtracted, and bytes do not. Nor
/// does a 16-bit input, for which a tile starts with the sum of each column's
/// centered weights.
struct WeightLayout {
  int64_t batches = 1;
  int64_t groups = 1;
  int64_t columns = 1;
  int64_t taps = 1;
  int64_t run = 1;
  /// Whether the source is `[batch][depth][outputs]`, not `[outputs][depth]`.
  bool isDepthMajor = false;

  /// None for floats.
  std::optional<DotKind> dot;
  bool hasSignedInputs = false;
  bool flipsInput = false;
  bool flipsWeights = false;
  int32_t inputZeroPoint = 0;
  bool has16BitInput = false;
  /// A matmul's 16-bit weights are packed as two taps over the same input:
  /// their centered codes divided by 256, and the remainders.
  bool has16BitWeights = false;

  /// One for each output, or empty if they are all 0.
  llvm::SmallVector<int32_t, 0> weightZeroPoints;

  TileShape tile;
  /// The tile's width, rounded up to whole vectors.
  int64_t paddedWidth = 1;

  void setCodes(const Quantization &input, const Quantization &weights,
                bool signedInputs);

  int64_t getDepth() const { return taps * run; }
  int64_t countPackedTaps() const { return has16BitWeights ? 2 : taps; }
  bool isWidened() const { return dot == DotKind::Widening; }
  bool packsBytes() const { return dot && !isWidened(); }
  bool isSplit() const { return dot == DotKind::SaturatingPairs; }
  bool hasUnsignedWeights() const { return isSplit() && hasSignedInputs; }
  /// Whether the kernel must sum each row's inputs, to apply the zero points.
  bool needsInputSums() const {
    return packsBytes() && !weightZeroPoints.empty();
  }
  int32_t getWeightZeroPoint(int64_t output) const {
    return weightZeroPoints.empty() ? 0 : weightZeroPoints[output];
  }

  int64_t getKGroupSize() const {
    return packsBytes() ? 4 : isWidened() ? 2 : 1;
  }
  int64_t countKGroups() const {
    return llvm::divideCeil(run, getKGroupSize());
  }
  int64_t countWholeKGroups() const { return run / getKGroupSize(); }
  KGroup getKGroup(int64_t number) const;

  int64_t countTiles() const { return groups * tile.cutColumns(columns).count; }
  int64_t getHeaderWords() const {
    return (packsBytes() || has16BitInput) && inputZeroPoint != 0 ? paddedWidth
                                                                  : 0;
  }
  int64_t getTapWords() const { return countKGroups() * paddedWidth; }
  int64_t getTileWords() const {
    return getHeaderWords() + countPackedTaps() * getTapWords();
  }
  mlir::RankedTensorType getPackedType(mlir::MLIRContext *context) const;
};

/// Packs constant weights into a constant that stands before `user`.
Value packWeights(WeightCache &cache, mlir::Operation *user,
                  const WeightLayout &layout, Value weights);

/// The constant that `pack` makes from the constant `weights`, called only if
/// `cache` has none for these `parameters`. It fills an array of zeros.
Value packOnce(WeightCache &cache, mlir::Operation *user, Value weights,
               llvm::ArrayRef<int64_t> parameters, mlir::RankedTensorType type,
               llvm::function_ref<void(char *)> pack);

/// Each code of a convolution's constant weights, less its zero point.
std::vector<int16_t> readCenteredWeights(Value weights);

/// Converts bytes of `type` to i16.
Value emitWidenToHalves(Emitter &emitter, Value bytes, ElementType type);

/// Each code of `input` less its zero point, as the two bytes of an i16.
Value generateWideningKernel(KernelLibrary &library, mlir::Operation *user,
                             Value input);

/// u16 codes with their top bits flipped, as i16.
Value generateFlippingKernel(KernelLibrary &library, mlir::Operation *user,
                             Value input);

/// Packs depth-major weights that are known only at run time, before `user`.
Value generatePackingKernel(KernelLibrary &library, mlir::Operation *user,
                            const WeightLayout &layout, Value weights);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_PACKING_H
