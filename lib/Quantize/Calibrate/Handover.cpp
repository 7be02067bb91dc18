// Puts statistics into the IR, where the refinements read them.

#include "IR/Dialect/Annotations.h"
#include "Quantize/Calibrate/Statistics.h"

using namespace mlir;

namespace qopt {

static void attachHistograms(ArrayRef<Observation> observations,
                             const StatisticsTable &table) {
  llvm::MapVector<ObserverOp, Statistics> groups;
  DenseSet<std::pair<Operation *, StringRef>> counted;
  for (const Observation &observation : observations) {
    ObserverOp observer = observation.observer;
    auto spec = dyn_cast<PlainSpecAttr>(observer.getSpec());
    if (spec && spec.getMethod() == Method::Mse && !observation.isConstant &&
        counted.insert({observer, observation.key}).second)
      groups[observer].merge(table.at(observation.key).statistics);
  }
  for (const auto &[observer, merged] : groups)
    if (merged.histogram && !merged.extremes.empty())
      attachHistogram(observer, merged);
}

static void attachChannels(ArrayRef<Observation> observations,
                           const StatisticsTable &table) {
  bool hasWarned = false;
  for (const Observation &observation : observations) {
    auto entry = table.find(observation.key);
    if (entry == table.end() || countChannels(observation) == 0)
      continue;
    const ValueStatistics &value = entry->second;
    if (std::ssize(value.profile.channels) == countChannels(observation))
      SeenChannels::summarize(value.profile.channels).attachTo(observation.op);
    else if (!value.statistics.extremes.empty() &&
             !std::exchange(hasWarned, true))
      emitWarning(UnknownLoc::get(observation.op->getContext()),
                  "the saved statistics have no channels of ")
          << value.description
          << ", so some refinements are skipped; save the statistics again";
  }
}

static LogicalResult attachMoments(ModuleOp module,
                                   ArrayRef<Observation> observations,
                                   StatisticsTable &table) {
  for (auto &[layer, key] : findObservedLayers(module, observations)) {
    ArrayRef<ExactSum> sums =
        table[key].profile.moments[describeReading(layer)];
    if (std::ssize(sums) != layer.getMomentBlocks().back().getEnd())
      return emitError(layer.op->getLoc(), "rounding the weights of ")
             << describe(layer.op)
             << " needs data, or statistics that were saved with '--effort "
                "high'";
    layer.attachMoments(llvm::map_to_vector(sums, [](ExactSum sum) -> float {
      return toDouble(sum) * momentUnit;
    }));
  }
  return success();
}

int64_t countChannels(Observation observation) {
  // A wider axis is a flattened image rather than channels.
  constexpr int64_t maxChannels = 1 << 16;
  ArrayRef<int64_t> shape = getShape(observation.op);
  if (observation.isConstant || shape.empty() || shape.back() > maxChannels)
    return 0;
  return shape.back() == anySize ? 0 : shape.back();
}

std::vector<std::pair<WeightedLayer, std::string>>
findObservedLayers(ModuleOp module, ArrayRef<Observation> observations) {
  DenseMap<Operation *, StringRef> keys;
  for (const Observation &observation : observations)
    if (countChannels(observation) > 0)
      keys[observation.op] = observation.key;
  std::vector<std::pair<WeightedLayer, std::string>> layers;
  for (auto &[op, layer] : findWeightedLayers(module, ObserverTable(module)))
    if (keys.contains(layer.getInput()))
      layers.emplace_back(layer, keys[layer.getInput()]);
  return layers;
}

LogicalResult attachStatistics(ModuleOp module,
                               ArrayRef<Observation> observations,
                               StatisticsTable table, Refinements chosen) {
  if (chosen.has(Refinement::ChooseRanges))
    attachHistograms(observations, table);
  if (chosen.needChannels())
    attachChannels(observations, table);
  return success(!chosen.has(Refinement::RoundWeights) ||
                 succeeded(attachMoments(module, observations, table)));
}

} // namespace qopt
