// The refinements that give each channel of an activation a gain, so that
// narrow channels use more codes, and divide it out of the weights that read
// them. No gain is below 1 or takes a channel out of its observer's range, so
// the ranges that calibration chose stay right, without a second look at data.

#include "Base/Numerics/RangeSearch.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "Quantize/Refine/ChannelWeb.h"
#include "qopt/Transforms/Passes.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_EQUALIZEPASS
#define GEN_PASS_DEF_SCALECHANNELSPASS
#define GEN_PASS_DEF_SMOOTHPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

/// One for each channel.
using Gains = std::vector<float>;

/// The extremes of fewer values say too little about a channel.
constexpr int64_t minValues = 32;
/// A static range clips, so a channel keeps room for this many times the
/// extremes that it was seen to reach.
constexpr float staticMargin = 2;
constexpr float maxHeadroom = 256;

float findLargest(std::span<const float> values) {
  return getMagnitude(findExtremes(values));
}

void multiply(MutableArrayRef<float> values, ArrayRef<float> gains) {
  for (auto [value, gain] : llvm::zip_equal(values, gains))
    value *= gain;
}

/// For each input channel, the mean square of the weights that read it, each
/// relative to the largest weight of its output.
std::vector<float> measureColumns(ArrayRef<WeightedLayer *> readers) {
  std::vector<float> powers(readers[0]->groups * readers[0]->channels);
  for (const WeightedLayer *layer : readers) {
    WeightMatrix weights = layer->readWeights();
    for (int64_t output : llvm::seq(layer->outputs)) {
      std::span<const float> row = weights.getRow(output);
      float norm = 1 / std::max(findLargest(row), minModelScale);
      float *sums = &powers[layer->getFirstChannel(output)];
      for (; !row.empty(); row = row.subspan(layer->channels))
        for (int64_t i = 0; i < layer->channels; ++i)
          sums[i] += (row[i] * norm) * (row[i] * norm);
    }
  }
  return powers;
}

/// The power 3/4: the quieter a channel was, the less its extremes are trusted.
/// Unlike `pow`, square roots are the same on every CPU.
float temper(float headroom) {
  return std::sqrt(headroom * std::sqrt(headroom));
}

/// Turns headroom into gains. A gain shrinks the weights that read a channel,
/// so it is the geometric mean of the room that the channel has to grow and the
/// room that those weights have to shrink, down to the lowest tenth.
void shareWithWeights(Gains &gains, ArrayRef<float> powers) {
  std::vector<float> sorted = powers;
  llvm::sort(sorted);
  float low = std::max(sorted[(sorted.size() - 1) / 10], minModelScale);
  for (auto [gain, power] : llvm::zip_equal(gains, powers))
    gain = std::clamp(std::sqrt(gain * std::sqrt(power / low)), 1.0F,
                      temper(gain));
}

bool isDepthwise(const WeightedLayer *layer) {
  return layer->channels == 1 && layer->groups > 1;
}

/// Whether the layer's own scales take up any gain on an input channel.
bool absorbsGains(const WeightedLayer *reader) {
  return isDepthwise(reader) && reader->hasScaleForEachOutput();
}

class Rescaler {
public:
  explicit Rescaler(ModuleOp module)
      : module(module), observers(module),
        layers(findWeightedLayers(module, observers)) {}

  /// Rescales the webs beside depthwise layers: those whose readers all absorb
  /// gains, or the others. Elsewhere channels differ less, and a quiet one that
  /// wakes on new data loses more by clipping than the rest gain.
  void rescaleStatic(bool absorbed) {
    DenseSet<Operation *> visited;
    for (auto &[op, layer] : layers) {
      if (!layer.getInput() || visited.contains(layer.getInput()))
        continue;
      ChannelWeb web = findChannelWeb(layer.getInput(), layers);
      visited.insert_range(web.observations);
      bool isBesideDepthwise = llvm::any_of(web.producers, isDepthwise) ||
                               llvm::any_of(web.readers, isDepthwise);
      if (web.isClosed && isBesideDepthwise &&
          llvm::none_of(
              web.observations,
              [&](ObserveOp each) { return observers.isDynamic(each); }) &&
          llvm::all_of(web.readers, absorbsGains) == absorbed)
        if (std::optional<Gains> gains = chooseGains(web))
          apply(web, *gains);
    }
    rewriteLayers();
  }

  void rescaleDynamic() {
    SmallVector<ObserveOp> observations;
    module.walk([&](ObserveOp op) { observations.push_back(op); });
    for (ObserveOp op : observations)
      if (observers.isDynamic(op))
        smooth(op);
    rewriteLayers();
  }

private:
  struct LayerGains {
    Gains inputs, outputs;
  };

  void smooth(ObserveOp op) {
    ChannelWeb alone{.observations = {op}};
    for (OpOperand &use : op->getUses()) {
      auto *entry = layers.find(use.getOwner());
      if (entry == layers.end() || !isa<MatMulOp>(use.getOwner()))
        return;
      alone.readers.push_back(&entry->second);
    }
    // The order of uses is an accident, and must not reach a float sum.
    llvm::sort(alone.readers);
    std::optional<Gains> gains = chooseGains(alone);
    if (!gains)
      return;
    ChannelWeb web = findChannelWeb(op, layers);
    if (web.isClosed && web.producers.empty() && web.observations.size() == 1 &&
        web.readers.size() == alone.readers.size() && !web.limits)
      return apply(web, *gains);
    // Balancing does the same for them, and weighs what it costs the weights.
    if (llvm::all_of(alone.readers, [](WeightedLayer *layer) {
          return layer->op->hasAttr(attr::balance);
        }))
      return;

    // Others read the value too, or it comes from an op that has no constant to
    // fold into. The kernel that finds each row's scale does this product.
    OpBuilder builder(op);
    Location location = NameLoc::get(
        builder.getStringAttr(getSourceName(alone.readers[0]->op) + "/smooth"));
    Value product =
        GraphBuilder(builder, location)
            .elementwise(Function::Mul,
                         {op.getInput(),
                          createFloatConstant(builder, location,
                                              std::ssize(*gains), *gains)});
    keepInFloat(product.getDefiningOp(),
                "it evens out channels before their scales are found");
    op.getInputMutable().set(product);
    apply(alone, *gains);
  }

  /// The range that the channels of `op` must stay in.
  std::optional<Range> getBounds(ObserveOp op, const SeenChannels &seen) const {
    ObserverOp observer = observers.lookUp(op);
    if (observers.isPinned(observer))
      return std::nullopt;
    if (observers.isDynamic(op)) {
      float largest = std::max(findLargest(seen.min), findLargest(seen.max));
      return Range{-largest, largest};
    }
    auto spec = dyn_cast<PlainSpecAttr>(observer.getSpec());
    if (!spec || spec.getAxis() || !observer.getMin())
      return std::nullopt;
    return Range{observer.getMin()->front(), observer.getMax()->front()};
  }

  /// The largest gain that each channel could take; 1 if it was always 0.
  std::optional<Gains> findHeadroom(const ChannelWeb &web) const {
    Gains headroom(getShape(web.observations[0]->getResult(0)).back(),
                   INFINITY);
    for (ObserveOp op : web.observations) {
      std::optional<SeenChannels> seen = SeenChannels::read(op);
      std::optional<Range> bounds = seen ? getBounds(op, *seen) : std::nullopt;
      if (!bounds || seen->count < minValues)
        return std::nullopt;
      if (web.limits)
        bounds = cutRange(bounds->min, bounds->max, *web.limits);
      for (auto [room, min, max] : llvm::zip(headroom, seen->min, seen->max))
        room = std::min({room, min < 0 ? bounds->min / min : INFINITY,
                         max > 0 ? bounds->max / max : INFINITY});
    }
    float margin = observers.isDynamic(web.observations[0]) ? 1 : staticMargin;
    for (float &room : headroom)
      room =
          std::isinf(room) ? 1 : std::clamp(room / margin, 1.0F, maxHeadroom);

    // Weights that share one scale must not outgrow it either.
    for (const WeightedLayer *layer : web.producers) {
      if (layer->hasScaleForEachOutput())
        continue;
      WeightMatrix weights = layer->readWeights();
      float largest = findLargest(weights.values);
      for (auto [output, room] : llvm::enumerate(headroom))
        if (float own = findLargest(weights.getRow(output)); own > 0)
          room = std::min(room, largest / own);
    }
    return headroom;
  }

  /// Nothing if there are no statistics to go by.
  std::optional<Gains> chooseGains(const ChannelWeb &web) const {
    if (web.readers.empty() ||
        getShape(web.observations[0]->getResult(0)).back() == anySize)
      return std::nullopt;
    std::optional<Gains> gains = findHeadroom(web);
    if (!gains)
      return gains;
    if (llvm::all_of(web.readers, absorbsGains))
      llvm::transform(*gains, gains->begin(), temper);
    else
      shareWithWeights(*gains, measureColumns(web.readers));
    return gains;
  }

  void apply(const ChannelWeb &web, const Gains &gains) {
    for (WeightedLayer *layer : web.producers)
      pending[layer].outputs = gains;
    for (WeightedLayer *layer : web.readers)
      pending[layer].inputs = gains;
    for (OpOperand *use : web.constants) {
      Tensor old = readConstant(use->get());
      Gains values = gains;
      for (auto [channel, value] : llvm::enumerate(values))
        value *= old.getValues<float>()[channel % old.size()];
      Shape shape(std::max<size_t>(old.getShape().size(), 1), 1);
      shape.back() = std::ssize(values);
      replaceConstant(*use, shape, values);
    }
    for (ObserveOp op : web.observations) {
      SeenChannels seen = *SeenChannels::read(op);
      for (std::vector<float> *list : {&seen.min, &seen.max, &seen.mean})
        multiply(*list, gains);
      seen.attachTo(op);
      // The histogram no longer describes the values.
      observers.lookUp(op)->removeDiscardableAttr(attr::seen);
    }
  }

  /// The context never frees a constant, so each weight is written only once.
  void rewriteLayers() {
    for (auto &[layer, gains] : pending) {
      if (!gains.inputs.empty())
        layer->rescaleMoments(gains.inputs);
      gains.inputs.resize(layer->groups * layer->channels, 1);
      gains.outputs.resize(layer->outputs, 1);
      WeightMatrix weights = layer->readWeights();
      for (auto [output, gain] : llvm::enumerate(gains.outputs)) {
        const float *divisors = &gains.inputs[layer->getFirstChannel(output)];
        std::span<float> row = weights.getRow(output);
        for (; !row.empty(); row = row.subspan(layer->channels))
          for (int64_t i = 0; i < layer->channels; ++i)
            row[i] *= gain / divisors[i];
      }
      layer->writeWeights(weights);
      layer->setRanges(weights, findExtremes);
      std::vector<float> bias = layer->readBias();
      multiply(bias, gains.outputs);
      layer->writeBias(bias);
    }
    recordNamesAndVersion(module);
  }

  ModuleOp module;
  ObserverTable observers;
  WeightedLayers layers;
  llvm::MapVector<WeightedLayer *, LayerGains> pending;
};

struct ScaleChannelsPass : impl::ScaleChannelsPassBase<ScaleChannelsPass> {
  void runOnOperation() override {
    warnWithoutStatistics(getOperation(), *this, Refinement::ScaleChannels);
    Rescaler(getOperation()).rescaleStatic(/*absorbed=*/true);
  }
};

struct EqualizePass : impl::EqualizePassBase<EqualizePass> {
  void runOnOperation() override {
    warnWithoutStatistics(getOperation(), *this, Refinement::Equalize);
    Rescaler(getOperation()).rescaleStatic(/*absorbed=*/false);
  }
};

struct SmoothPass : impl::SmoothPassBase<SmoothPass> {
  void runOnOperation() override {
    warnWithoutStatistics(getOperation(), *this, Refinement::Smooth);
    Rescaler(getOperation()).rescaleDynamic();
  }
};

} // namespace
} // namespace qopt
