// Convolutions and matmuls with constant weights, seen alike.

#ifndef QOPT_QUANTIZE_REFINE_LAYER_H
#define QOPT_QUANTIZE_REFINE_LAYER_H

#include "Base/Numerics/SecondMoments.h"
#include "Base/Numerics/WeightRounding.h"
#include "IR/Dialect/Shapes.h"
#include "Quantize/Refine/Refine.h"

#include "llvm/ADT/MapVector.h"

namespace qopt {

/// A row for each output, which holds its group's channels for each tap.
struct WeightMatrix {
  std::span<float> getRow(int64_t output) {
    return std::span(values).subspan(output * depth, depth);
  }

  std::vector<float> values;
  int64_t depth = 0;
};

/// An op whose weight is finite and has a calibrated observer to itself, and
/// whose bias, if it has one, is constant.
class WeightedLayer {
public:
  static std::optional<WeightedLayer> match(mlir::Operation *op,
                                            const ObserverTable &observers);

  /// Null if the input is not observed.
  ObserveOp getInput() const {
    return op->getOperand(0).getDefiningOp<ObserveOp>();
  }
  /// The first input channel that `output` reads.
  int64_t getFirstChannel(int64_t output) const {
    return output / (outputs / groups) * channels;
  }
  /// Has no axes for a matmul.
  Window getWindow() const;

  PlainSpecAttr getSpec() const;
  bool hasScaleForEachOutput() const { return getSpec().getAxis().has_value(); }
  /// Rounds as conversion will, one for each output.
  std::vector<Snapper> getSnappers() const;
  /// Sets each range to what `choose` makes of the weights that it covers, on
  /// the context's threads.
  void setRanges(WeightMatrix &weights,
                 llvm::function_ref<Range(std::span<const float>)> choose);

  WeightMatrix readWeights() const;
  void writeWeights(const WeightMatrix &weights);
  /// Zeros if there is no bias.
  std::vector<float> readBias() const;
  void writeBias(llvm::ArrayRef<float> bias);

  std::vector<MomentBlock> getMomentBlocks() const {
    return splitIntoBlocks(groups, channels, taps);
  }
  /// The second moments of the input, block by block. Empty if unknown.
  llvm::ArrayRef<float> readMoments() const;
  void attachMoments(llvm::ArrayRef<float> moments) const;
  /// For an input whose channels were multiplied by `gains`.
  void rescaleMoments(llvm::ArrayRef<float> gains) const;

  mlir::Operation *op = nullptr;
  int64_t outputs = 0;
  int64_t taps = 1;
  /// The input channels of one group.
  int64_t channels = 0;
  int64_t groups = 1;

private:
  ObserveOp weight;
  ObserverOp observer;
};

/// In program order.
using WeightedLayers = llvm::MapVector<mlir::Operation *, WeightedLayer>;
WeightedLayers findWeightedLayers(mlir::ModuleOp module,
                                  const ObserverTable &observers);

/// For each tap of each output pixel, the number of the input pixel that it
/// reads, or -1 on padding. `input` is the static shape of one run.
std::vector<int64_t> listTappedPixels(const Window &window,
                                      llvm::ArrayRef<int64_t> input);

/// Points `use` at a new constant, and erases the old one if it is then unused.
void replaceConstant(mlir::OpOperand &use, llvm::ArrayRef<int64_t> shape,
                     llvm::ArrayRef<float> values);

} // namespace qopt

#endif // QOPT_QUANTIZE_REFINE_LAYER_H
