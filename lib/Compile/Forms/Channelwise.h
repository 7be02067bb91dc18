// The forms in which each output channel reads one input channel: depthwise
// convolution, pooling, and reduction over axes other than the last.

#ifndef QOPT_COMPILE_FORMS_CHANNELWISE_H
#define QOPT_COMPILE_FORMS_CHANNELWISE_H

#include "Compile/Forms/TiledProblem.h"
#include "Compile/Forms/Unit.h"

namespace qopt::codegen {

/// Whether each output channel of `op` reads one input channel of its own.
bool isDepthwise(ConvOp op);

/// `op` is such a convolution, a pool or a reduction.
TiledProblem describeChannelwise(const Unit &unit, mlir::Operation *op);

/// The elements in which a pool or a reduction is summed or compared.
ElementType getCombinedType(mlir::Operation *op);

/// Depthwise weights as `[tap][channel]`. Codes are centered, and follow a row
/// with what each accumulator starts from; for doubles, that row holds the sums
/// of the weights.
struct DepthwiseLayout {
  DepthwiseLayout(ConvOp op, const Target &target, TileShape tile);

  bool isInteger;
  /// Pairs multiply as signed integers, which u16 codes must become.
  bool flips;
  /// Whether the sum may pass 32 bits.
  bool sumsDoubles = false;
  /// Whether 32-bit lanes multiply as pairs of 16 bits, which is faster.
  bool multipliesPairs;
  int32_t zeroPoint = 0;
};

/// The taps that one dot product takes: adjacent ones along either axis, from
/// `(y, x)`. Only those from `first` to `end` have weights.
struct TapGroup {
  int64_t y, x;
  bool isVertical;
  int64_t first, end;
};

/// Depthwise convolution of codes with dot products, in two dimensions. Several
/// taps of a channel are interleaved into each 32-bit lane.
struct InterleavedLayout {
  /// These bound the code, which is unrolled, and the row of padding.
  static constexpr int64_t maxTaps = 128;
  static constexpr int64_t maxBandWidth = 128;
  static constexpr int64_t maxStep = 64;

  static bool isPossible(ConvOp op);
  InterleavedLayout(ConvOp op, const Target &target);

  int64_t getGroupWords() const { return terms * lanes; }
  int64_t getTileWords() const {
    return (hasHeader() + std::ssize(groups)) * getGroupWords();
  }
  /// Whether each tile of weights starts with the sums' first value.
  bool hasHeader() const { return zeroPoint != 0; }
  /// Where a channel's sum is, among the lanes of a pixel's `terms` vectors.
  /// Interleaving works within each 128 bits of a register.
  int64_t getLane(int64_t channel) const {
    return channel / 4 % terms * lanes + channel / (4 * terms) * 4 +
           channel % 4;
  }

  DotKind dot;
  int64_t terms;
  int64_t lanes;
  Pieces channels;
  /// Whether the kernel loops over bands of `terms` lines of the window, each
  /// with a vertical group for each column. Else the whole window is unrolled.
  bool hasBands;
  llvm::SmallVector<TapGroup> groups;
  /// The most pixels in a strip.
  int64_t widestStrip;
  bool flips;
  int32_t zeroPoint;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_CHANNELWISE_H
