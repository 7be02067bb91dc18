// A layer that reads `(x - offset) * gain`, channel by channel, computes what
// it did if its weights are divided by the gains and its bias takes up the
// offsets. Gains trade the error of rounding the input for that of rounding the
// weights, so a few are tried on a prediction of both.

#include "IR/Analysis/Balance.h"
#include "Base/Numerics/RangeSearch.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "Quantize/Refine/Layer.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_BALANCECHANNELSPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

/// The extremes of fewer values say too little about a channel.
constexpr int64_t minValues = 16;
/// By how much the predicted noise must fall: unasked, and on request. The
/// prediction knows nothing of rows, so it is trusted less with dynamic scales.
constexpr double minGain = 16, minGainOnRequest = 1.25, dynamicDoubt = 4;

/// The map of each channel, and the noise that it is predicted to leave.
struct Balance {
  float map(size_t channel, float value) const {
    return (value - offsets[channel]) * gains[channel];
  }

  std::vector<float> offsets, gains;
  Range range;
  double noise = 0;
};

/// Finds the best balance for one observed value.
class Planner {
public:
  Planner(const SeenChannels &seen, ArrayRef<WeightedLayer *> readers,
          ObserverOp observer)
      : seen(seen), readers(readers), observer(observer),
        isDynamic(isa<DynamicSpecAttr>(observer.getSpec())),
        columns(seen.min.size()) {
    for (const WeightedLayer *layer : readers)
      forEachWeight(*layer, weights.emplace_back(layer->readWeights()),
                    [&](int64_t, int64_t channel, double weight) {
                      columns[channel] += weight * weight;
                    });
  }

  std::optional<Balance> plan(double neededGain) {
    Balance present{std::vector<float>(columns.size()),
                    std::vector<float>(columns.size(), 1)};
    present.range = isDynamic ? findRange(present)
                              : Range{observer.getMin()->front(),
                                      observer.getMax()->front()};
    SmallVector<Balance, 0> candidates;
    for (bool centers : {false, true})
      if (!centers || llvm::all_of(readers, takesOffsets))
        for (int quarters : llvm::seq_inclusive(0, 4))
          candidates.push_back(propose(centers, quarters));

    // Most values are even enough, which shows without reading the weights.
    present.noise = predictInputNoise(present);
    if (neededGain >= minGain)
      llvm::erase_if(candidates, [&](const Balance &candidate) {
        return candidate.noise * neededGain > present.noise;
      });
    if (candidates.empty())
      return std::nullopt;
    double allowed = (present.noise + predictWeightNoise(present)) / neededGain;
    std::optional<Balance> best;
    for (Balance &candidate : candidates) {
      if (candidate.noise < allowed)
        candidate.noise += predictWeightNoise(candidate);
      if (candidate.noise < allowed)
        allowed = best.emplace(std::move(candidate)).noise;
    }
    return best;
  }

  template <typename Visit>
  static void forEachWeight(const WeightedLayer &layer, WeightMatrix &matrix,
                            Visit visit) {
    for (int64_t output : llvm::seq(layer.outputs)) {
      int64_t first = layer.getFirstChannel(output);
      for (std::span<float> row = matrix.getRow(output); !row.empty();
           row = row.subspan(layer.channels))
        for (int64_t i = 0; i < layer.channels; ++i)
          visit(output, first + i, row[i]);
    }
  }

private:
  /// Padding stands for 0, which an offset would change.
  static bool takesOffsets(const WeightedLayer *layer) {
    return llvm::all_of(layer->getWindow(), [](const WindowAxis &axis) {
      return axis.before <= 0 && axis.after <= 0 && axis.inputDilation == 1;
    });
  }

  /// With 4 `quarters` all channels get one size, and with 0 all columns of the
  /// weights do.
  Balance propose(bool centers, int quarters) const {
    Balance balance;
    std::vector<double> sizes;
    for (auto [min, max] : llvm::zip_equal(seen.min, seen.max)) {
      float offset =
          balance.offsets.emplace_back(centers ? min / 2 + max / 2 : 0);
      sizes.push_back(std::max(max - offset, offset - min));
    }
    double usualSize = findMedian(sizes), usualColumn = findMedian(columns);
    for (auto [channel, size] : llvm::enumerate(sizes)) {
      // A channel that was mostly shut may well grow on other data.
      constexpr float rarely = 50;
      if (seen.max[channel] - seen.min[channel] >=
          rarely * (seen.mean[channel] - seen.min[channel]))
        size = std::max(size, usualSize);
      double column = columns[channel] > 0 ? columns[channel] / usualColumn : 1;
      // Unlike `pow`, square roots are the same on every CPU.
      double product = 1;
      for (int quarter : llvm::seq(4))
        product *= quarter < quarters
                       ? usualSize / (size > 0 ? size : usualSize)
                       : std::sqrt(column);
      constexpr double maxGain = 1e12;
      balance.gains.push_back(
          std::clamp(std::sqrt(std::sqrt(product)), 1 / maxGain, maxGain));
    }
    balance.range = findRange(balance);
    // A static range clips, and the extremes of few values are often exceeded.
    if (float margin = 1.4F + 24.0F / seen.count; !isDynamic)
      balance.range = {balance.range.min * margin, balance.range.max * margin};
    balance.noise = predictInputNoise(balance);
    return balance;
  }

  /// Of the positive values, or 1.
  static double findMedian(std::vector<double> values) {
    std::erase(values, 0);
    llvm::sort(values);
    return values.empty() ? 1 : values[values.size() / 2];
  }

  Range findRange(const Balance &balance) const {
    Range range;
    for (size_t channel : llvm::seq(columns.size()))
      range = {std::min(range.min, balance.map(channel, seen.min[channel])),
               std::max(range.max, balance.map(channel, seen.max[channel]))};
    return range;
  }

  /// The two predictions are 12 times the summed variances of the results.
  double predictInputNoise(const Balance &balance) const {
    auto plain = dyn_cast<PlainSpecAttr>(ObserverOp(observer).getSpec());
    CodeRange codes = getSpecCodes(ObserverOp(observer).getSpec()).getRange();
    Range range = balance.range;
    double width =
        plain && plain.getScheme() == Scheme::Affine
            ? double{std::max(range.max, 0.0F)} - std::min(range.min, 0.0F)
            : 2.0 * getMagnitude(range);
    double scale = width / (codes.max - codes.min), sum = 0;
    for (auto [column, gain] : llvm::zip_equal(columns, balance.gains))
      sum += column / gain / gain;
    return scale * scale * sum;
  }

  double predictWeightNoise(const Balance &balance) {
    // The extremes are taken to be three deviations from the mean.
    std::vector<double> powers;
    for (auto [channel, gain] : llvm::enumerate(balance.gains)) {
      double deviation = (seen.max[channel] - seen.min[channel]) * gain / 6;
      double mean = balance.map(channel, seen.mean[channel]);
      powers.push_back(deviation * deviation + mean * mean);
    }
    double noise = 0;
    for (auto [layer, matrix] : llvm::zip_equal(readers, weights)) {
      std::vector<double> largest(layer->outputs), read(layer->outputs);
      forEachWeight(
          *layer, matrix, [&](int64_t output, int64_t channel, double weight) {
            largest[output] = std::max(
                largest[output], std::abs(weight) / balance.gains[channel]);
            read[output] += powers[channel];
          });
      if (!layer->hasScaleForEachOutput())
        llvm::fill(largest, *llvm::max_element(largest));
      double topCode = layer->getSpec().getCodes().getMax();
      for (auto [weight, power] : llvm::zip_equal(largest, read))
        noise += weight * weight / topCode / topCode * power;
    }
    return noise;
  }

  const SeenChannels &seen;
  ArrayRef<WeightedLayer *> readers;
  ObserverOp observer;
  bool isDynamic;
  std::vector<WeightMatrix> weights;
  /// For each channel, the sum of squares of the weights that read it.
  std::vector<double> columns;
};

/// Sums are exact only between two magnitudes, and gains would magnify the
/// error of a mean outside them.
void replaceInexactMeans(SeenChannels &seen) {
  for (auto [min, max, mean] : llvm::zip_equal(seen.min, seen.max, seen.mean))
    if (getMagnitude({min, max}) > ChannelStatistics::limit ||
        max - min < 16 * ChannelStatistics::unit)
      mean = min / 2 + max / 2;
}

class Balancer {
public:
  explicit Balancer(ModuleOp module)
      : module(module), symbols(module), observers(module),
        layers(findWeightedLayers(module, observers)) {}

  void run() {
    llvm::SetVector<ObserveOp> inputs;
    for (auto &[op, layer] : layers)
      if (layer.getInput())
        inputs.insert(layer.getInput());
    for (ObserveOp op : inputs)
      visit(op);
    recordNamesAndVersion(module);
  }

private:
  /// Empty if anything else needs the values as they are.
  SmallVector<WeightedLayer *> findReaders(ObserveOp op) {
    SmallVector<WeightedLayer *> readers;
    for (Operation *user : op->getUsers()) {
      if (auto *entry = layers.find(user); entry != layers.end())
        readers.push_back(&entry->second);
      else if (!isa<tensor::DimOp>(user))
        return {};
    }
    // The order of uses is an accident, and must not reach a float sum.
    llvm::sort(readers);
    return readers;
  }

  /// The ops that round and move the values on their way to `op`, if they can
  /// work on floats instead. Balancing gains nothing after a rounding.
  std::optional<SmallVector<Operation *>> findEarlierRounding(ObserveOp op) {
    SmallVector<Operation *> path;
    for (Operation *earlier = op.getInput().getDefiningOp();
         isa_and_nonnull<ObserveOp>(earlier) ||
         (getRole(earlier) == Role::Movement &&
          !earlier->hasAttr(attr::floatReason));
         earlier = earlier->getOperand(0).getDefiningOp()) {
      auto observe = dyn_cast<ObserveOp>(earlier);
      if (!earlier->hasOneUse() ||
          (observe ? observers.lookUp(observe) != observers.lookUp(op)
                   : getDataOperands(earlier).size() != 1))
        return std::nullopt;
      path.push_back(earlier);
    }
    return path;
  }

  void visit(ObserveOp op) {
    ObserverOp observer = observers.lookUp(op);
    auto plain = dyn_cast<PlainSpecAttr>(observer.getSpec());
    bool isStatic = plain && !plain.getAxis() && observer.getMin() &&
                    plain.getMethod() == Method::Mse;
    std::optional<SeenChannels> seen = SeenChannels::read(op);
    SmallVector<WeightedLayer *> readers = findReaders(op);
    auto path = findEarlierRounding(op);
    if ((!isStatic && !observers.isDynamic(op)) || !seen || readers.empty() ||
        !path || seen->count < minValues || observers.isPinned(observer))
      return;
    replaceInexactMeans(*seen);
    bool isRequested = llvm::any_of(readers, [](WeightedLayer *layer) {
      return layer->op->hasAttr(attr::balance);
    });
    std::optional<Balance> balance =
        Planner(*seen, readers, observer)
            .plan((isRequested ? minGainOnRequest : minGain) *
                  (isStatic ? 1 : dynamicDoubt));
    if (!balance)
      return;

    for (Operation *earlier : *path) {
      if (!isa<ObserveOp>(earlier)) {
        keepInFloat(earlier, "its channels are evened out before they are "
                             "rounded");
        continue;
      }
      earlier->replaceAllUsesWith(earlier->getOperands());
      earlier->erase();
    }
    mapChannels(op, *balance, getSourceName(readers.front()->op));
    for (size_t channel : llvm::seq(seen->min.size()))
      for (std::vector<float> *list : {&seen->min, &seen->max, &seen->mean})
        (*list)[channel] = balance->map(channel, (*list)[channel]);
    seen->attachTo(op);
    if (isStatic)
      setOwnRange(op, observer, balance->range);
    for (WeightedLayer *layer : readers)
      foldInverse(*layer, *balance);
  }

  static void mapChannels(ObserveOp op, const Balance &balance,
                          StringRef layerName) {
    OpBuilder builder(op);
    Location location =
        NameLoc::get(builder.getStringAttr(layerName + balanceSuffix));
    std::vector<float> shifts;
    for (size_t channel : llvm::seq(balance.gains.size()))
      shifts.push_back(balance.map(channel, 0));
    auto createVector = [&](ArrayRef<float> values) {
      return createFloatConstant(builder, location, std::ssize(values), values);
    };
    Value mapped = GraphBuilder(builder, location)
                       .elementwise(Function::BatchNorm,
                                    {op.getInput(), createVector(balance.gains),
                                     createVector(shifts)});
    keepInFloat(mapped.getDefiningOp(),
                "it evens out channels before they are rounded");
    op.getInputMutable().set(mapped);
  }

  void setOwnRange(ObserveOp op, ObserverOp shared, Range range) {
    ObserverOp own = shared.clone();
    own.setMin(range.min);
    own.setMax(range.max);
    own->removeDiscardableAttr(attr::seen);
    op.setObserver(symbols.insert(own, shared->getIterator()));
    op.setWhy("its channels were evened out");
  }

  static void foldInverse(WeightedLayer &layer, const Balance &balance) {
    WeightMatrix weights = layer.readWeights();
    std::vector<float> bias = layer.readBias();
    std::vector<double> sums(bias.begin(), bias.end());
    Planner::forEachWeight(
        layer, weights, [&](int64_t output, int64_t channel, float &weight) {
          sums[output] += double{weight} * balance.offsets[channel];
          weight /= balance.gains[channel];
        });
    layer.writeWeights(weights);
    layer.setRanges(weights, findExtremes);
    layer.writeBias(std::vector<float>(sums.begin(), sums.end()));
    // Second moments about 0 say too little about those about the offsets.
    if (llvm::count(balance.offsets, 0.0F) == std::ssize(balance.offsets))
      layer.rescaleMoments(balance.gains);
    else
      layer.op->removeDiscardableAttr(attr::seen);
  }

  ModuleOp module;
  SymbolTable symbols;
  ObserverTable observers;
  WeightedLayers layers;
};

struct BalanceChannelsPass
    : impl::BalanceChannelsPassBase<BalanceChannelsPass> {
  void runOnOperation() override {
    warnWithoutStatistics(getOperation(), *this, Refinement::BalanceChannels);
    Balancer(getOperation()).run();
  }
};

} // namespace
} // namespace qopt
