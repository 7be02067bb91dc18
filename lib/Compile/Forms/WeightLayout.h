// The order in which a contraction reads its weights.

#ifndef QOPT_COMPILE_FORMS_WEIGHTLAYOUT_H
#define QOPT_COMPILE_FORMS_WEIGHTLAYOUT_H

#include "Base/Target/Target.h"
#include "Compile/Forms/TiledProblem.h"

namespace qopt::codegen {

/// One k-group of the sum over a tap's run of adjacent inputs.
struct KGroup {
  /// Where in the run the k-group loads.
  Extent offset;
  /// The elements of the load that count; the others get a weight of zero. The
  /// last k-group moves back so that it never reads past the run, unless the
  /// input was split, which pads it, or the run is symbolic.
  int64_t first;
  Extent end;
};

/// Codes that lack the sign which a dot product takes have their top bit
/// flipped, which shifts their zero point by half their range.
bool needsFlip(const Quantization &codes, bool asSigned);
int32_t getZeroPointAs(const Quantization &codes, bool asSigned,
                       int64_t channel = 0);

/// What is added to weights that must be unsigned.
inline constexpr int32_t unsignedWeightOffset = 128;

/// Packed weights are 32-bit words, as `[batch][group][column tile]`. A tile of
/// bytes starts with the value that each accumulator starts from, unless that
/// is 0. Then come the words for `[tap][k-group][column]`: a float, two i16,
/// four bytes, or for a matrix instruction two words of four.
///
/// Widened factors have their zero points subtracted, and bytes do not. Nor
/// does a 16-bit input, for which a tile starts with the sum of each column's
/// centered weights.
struct WeightLayout {
  Extent batches = 1;
  int64_t groups = 1;
  Extent columns = 1;
  int64_t taps = 1;
  Extent run = 1;
  /// Whether the source is `[batch][depth][outputs]`, not `[outputs][depth]`.
  bool isDepthMajor = false;

  /// None for floats.
  std::optional<DotKind> dot;
  /// Whether bytes go through `Target::matrixIntrinsic`.
  bool multipliesMatrices = false;
  bool hasSignedInputs = false;
  bool flipsInput = false;
  bool flipsWeights = false;
  int32_t inputZeroPoint = 0;
  bool has16BitInput = false;
  /// A matmul's 16-bit weights are packed as two taps over the same input:
  /// their centered codes divided by 256, and the remainders.
  bool has16BitWeights = false;

  /// One for each scale, or empty if they are all 0.
  llvm::SmallVector<int32_t, 0> weightZeroPoints;

  TileShape tile;
  /// The tile's width, rounded up to whole vectors.
  int64_t paddedWidth = 1;

  void setCodes(const Quantization &input, const Quantization &weights,
                bool signedInputs);

  Extent getDepth() const { return run * taps; }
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
    return weightZeroPoints.empty()
               ? 0
               : weightZeroPoints[output % weightZeroPoints.size()];
  }

  int64_t getKGroupSize() const {
    return multipliesMatrices ? 8 : packsBytes() ? 4 : isWidened() ? 2 : 1;
  }
  int64_t getColumnWords() const { return multipliesMatrices ? 2 : 1; }
  int64_t getKGroupWords() const { return getColumnWords() * paddedWidth; }
  Extent countKGroups() const { return run.divideCeil(getKGroupSize()); }
  Extent countWholeKGroups() const { return run / getKGroupSize(); }
  KGroup getKGroup(const Extent &number) const;

  Extent countTiles() const { return tile.cutColumns(columns).count * groups; }
  int64_t getHeaderWords() const {
    return (packsBytes() || has16BitInput) && inputZeroPoint != 0 ? paddedWidth
                                                                  : 0;
  }
  Extent getTapWords() const { return countKGroups() * getKGroupWords(); }
  Extent getTileWords() const {
    return getTapWords() * countPackedTaps() + getHeaderWords();
  }
  Extents getPackedShape() const {
    return {batches, countTiles(), getTileWords()};
  }
  ElementType getWordType() const {
    return dot ? ElementType::I32 : ElementType::F32;
  }
};

/// Each code of a convolution's constant weights, less its zero point.
std::vector<int16_t> readCenteredWeights(mlir::Value weights);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_WEIGHTLAYOUT_H
