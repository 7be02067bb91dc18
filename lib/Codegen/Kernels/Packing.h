// Lays weights out in the order in which a contraction reads them.

#ifndef QOPT_CODEGEN_KERNELS_PACKING_H
#define QOPT_CODEGEN_KERNELS_PACKING_H

#include "Codegen/Kernels/TileLoop.h"
#include "Codegen/WeightCache.h"

namespace qopt::codegen {

/// One step of the sum over a tap's run of adjacent inputs.
struct DotStep {
  /// Where in the run the step loads.
  int64_t offset;
  /// The elements of the load that count; the others get a weight of zero. The
  /// last step moves back so that it never reads past the run.
  int64_t first;
  int64_t end;
};

/// Packed weights are 32-bit words, as `[batch][group][column tile]`. A tile of
/// codes starts with the value that each accumulator starts from. Then come the
/// words for `[tap][step][column]`: a float, or four signed bytes.
///
/// Dot products take unsigned inputs and signed weights. Codes of the other
/// sign have their top bit flipped, which shifts their zero point by 128.
struct WeightLayout {
  int64_t batches = 1;
  int64_t groups = 1;
  int64_t columns = 1;
  int64_t taps = 1;
  int64_t run = 1;
  /// Whether the source is `[batch][depth][outputs]`, not `[outputs][depth]`.
  bool isDepthMajor = false;

  bool isInteger = false;
  bool flipsInput = false;
  bool flipsWeights = false;
  int32_t inputZeroPoint = 0;
  int32_t highestInput = 0;
  /// One for each output, or empty if they are all 0.
  llvm::SmallVector<int32_t, 0> weightZeroPoints;

  TileShape tile;
  /// The tile's width, rounded up to whole vectors.
  int64_t paddedWidth = 1;

  void setCodes(const Quantization &input, const Quantization &weights);

  int64_t getDepth() const { return taps * run; }
  int64_t getStepSize() const { return isInteger ? 4 : 1; }
  int64_t countSteps() const { return llvm::divideCeil(run, getStepSize()); }
  int64_t countWholeSteps() const { return run / getStepSize(); }
  DotStep getStep(int64_t number) const;

  int64_t countTiles() const { return groups * tile.countColumnTiles(columns); }
  int64_t getHeaderWords() const { return isInteger ? paddedWidth : 0; }
  int64_t getTapWords() const { return countSteps() * paddedWidth; }
  int64_t getTileWords() const {
    return getHeaderWords() + taps * getTapWords();
  }
  mlir::RankedTensorType getPackedType(mlir::MLIRContext *context) const;
};

/// The share of weight vectors that hold a pair which could saturate, estimated
/// from a sample of the constant `weights`.
double estimateSaturation(const WeightLayout &layout, Value weights,
                          int64_t lanes);

/// Packs constant weights. If `splitLanes` is not 0, no packed pair of weights
/// can saturate 16 bits: the second of such a pair moves to a remainder, which
/// is a vector of that many lanes followed by its step's offset in the run.
/// `remainderStarts` indexes them by `[tile][tap][vector]`.
PackedWeights packWeights(WeightCache &cache, const WeightLayout &layout,
                          Value weights, int64_t splitLanes);

/// Packs depth-major weights that are known only at run time, before `user`.
Value generatePackingKernel(KernelLibrary &library, mlir::Operation *user,
                            const WeightLayout &layout, Value weights);

} // namespace qopt::codegen

#endif // QOPT_CODEGEN_KERNELS_PACKING_H
