// The refinements that work on one layer at a time.

#include "Quantize/Refine/Layer.h"
#include "qopt/Transforms/Passes.h"

#include <numeric>

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_CORRECTBIASPASS
#define GEN_PASS_DEF_FITWEIGHTRANGESPASS
#define GEN_PASS_DEF_ROUNDWEIGHTSPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

void forEachLayer(ModuleOp module, void (*refine)(WeightedLayer &)) {
  for (auto &[op, layer] : findWeightedLayers(module, ObserverTable(module)))
    refine(layer);
}

void fitWeightRanges(WeightedLayer &layer) {
  Grid grid = layer.getSpec().getRangeOptions().grid;
  WeightMatrix weights = layer.readWeights();
  layer.setRanges(weights, [&](std::span<const float> covered) {
    return fitWeightRange(covered, grid);
  });
}

void roundWeights(WeightedLayer &layer) {
  ArrayRef<float> moments = layer.readMoments();
  std::vector<Snapper> snappers = layer.getSnappers();
  if (moments.empty() || snappers.empty())
    return;
  WeightMatrix weights = layer.readWeights();
  int64_t outputsOfGroup = layer.outputs / layer.groups;
  for (MomentBlock block : layer.getMomentBlocks()) {
    FeedbackRounder rounder(moments.drop_front(block.offset), block.size());
    SmallVector<int64_t> columns;
    for (int64_t entry : llvm::seq(block.size()))
      columns.push_back(entry / block.channels * layer.channels +
                        block.getChannel(entry) % layer.channels);
    int64_t first = block.firstChannel / layer.channels * outputsOfGroup;
    for (int64_t output : llvm::seq(first, first + outputsOfGroup)) {
      std::span<float> row = weights.getRow(output);
      auto part = llvm::map_to_vector(
          columns, [&](int64_t column) { return row[column]; });
      rounder.round(part, snappers[output]);
      for (auto [column, rounded] : llvm::zip_equal(columns, part))
        row[column] = rounded;
    }
  }
  layer.writeWeights(weights);
}

/// For each tap, the share of the output pixels for which it is not on padding.
/// An axis of unknown size counts as so long that its edges do not matter.
std::vector<double> findTapShares(const WeightedLayer &layer) {
  constexpr int64_t longAxis = 1024;
  std::vector<double> shares = {1};
  for (auto [axis, size] :
       llvm::zip(layer.getWindow(), getShape(layer.getInput()).drop_front())) {
    std::vector<int64_t> pixels =
        listTappedPixels({axis}, {size == anySize ? longAxis : size, 1});
    std::vector<double> along(axis.size), finer;
    for (auto [number, pixel] : llvm::enumerate(pixels))
      along[number % axis.size] += pixel >= 0;
    for (double outer : shares)
      for (double count : along)
        finer.push_back(outer * count * axis.size /
                        std::max<size_t>(pixels.size(), 1));
    shares = std::move(finer);
  }
  return shares;
}

/// Whether the input's means describe it. Rows that need scales of their own
/// are tokens, and their means can be mostly those of the padding.
bool hasTypicalInput(const WeightedLayer &layer,
                     const ObserverTable &observers) {
  ObserveOp input = layer.getInput();
  return input && !(isa<MatMulOp>(layer.op) && observers.isDynamic(input));
}

void correctBias(WeightedLayer &layer) {
  std::optional<SeenChannels> seen = SeenChannels::read(layer.getInput());
  std::vector<Snapper> snappers = layer.getSnappers();
  if (!seen || snappers.empty())
    return;
  WeightMatrix weights = layer.readWeights();
  std::vector<double> shares = findTapShares(layer);
  std::vector<float> bias = layer.readBias();
  for (auto [output, snap] : llvm::enumerate(snappers)) {
    std::span<float> errors = weights.getRow(output);
    for (float &weight : errors)
      weight = snap(weight) - weight;
    const float *means = &seen->mean[layer.getFirstChannel(output)];
    double shift = 0;
    for (auto [tap, share] : llvm::enumerate(shares))
      shift += share * std::inner_product(means, means + layer.channels,
                                          &errors[tap * layer.channels], 0.0);
    bias[output] -= shift;
  }
  layer.writeBias(bias);
}

struct FitWeightRangesPass
    : impl::FitWeightRangesPassBase<FitWeightRangesPass> {
  void runOnOperation() override {
    forEachLayer(getOperation(), fitWeightRanges);
  }
};

struct RoundWeightsPass : impl::RoundWeightsPassBase<RoundWeightsPass> {
  void runOnOperation() override {
    warnWithoutStatistics(getOperation(), *this, Refinement::RoundWeights);
    forEachLayer(getOperation(), roundWeights);
  }
};

struct CorrectBiasPass : impl::CorrectBiasPassBase<CorrectBiasPass> {
  void runOnOperation() override {
    warnWithoutStatistics(getOperation(), *this, Refinement::CorrectBias);
    ObserverTable observers(getOperation());
    for (auto &[op, layer] : findWeightedLayers(getOperation(), observers))
      if (hasTypicalInput(layer, observers))
        correctBias(layer);
  }
};

} // namespace
} // namespace qopt
