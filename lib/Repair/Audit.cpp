#include "Repair/Audit.h"

#include "Base/Numerics/HistogramKey.h"
#include "IR/Analysis/Balance.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "Quantize/Refine/Refine.h"

using namespace mlir;

namespace qopt {

static constexpr uint64_t minValues = 128;

llvm::StringSet<> findBalancedLayers(ModuleOp observed) {
  llvm::StringSet<> names;
  observed.walk([&](ObserveOp op) {
    if (isBalance(op.getInput().getDefiningOp()))
      for (Operation *reader : op->getUsers())
        names.insert(getSourceName(reader));
  });
  return names;
}

/// The mean square by which the first few values lie beyond the next. As many
/// new values as were seen should lose about that much to clipping.
template <typename Bins>
static double measureExcess(Bins &&outermostFirst) {
  constexpr size_t count = 8;
  SmallVector<double> values;
  for (Histogram::Bin bin : outermostFirst)
    values.append(std::min<uint64_t>(bin.count, count + 1 - values.size()),
                  getBinRange(bin.key).min);
  double sum = 0;
  for (double value : values)
    sum += (value - values.back()) * (value - values.back());
  return sum / count;
}

static bool hasHeavyTail(ArrayRef<Histogram::Bin> bins, double count) {
  double sum = 0, squares = 0;
  for (Histogram::Bin bin : bins) {
    double value = getBinRange(bin.key).min;
    sum += bin.count * value;
    squares += bin.count * value * value;
  }
  // A normal distribution's excess is under its variance.
  constexpr double leastVariances = 4, leastNoise = 1e-3;
  double energy = squares - sum * sum / count;
  return measureExcess(bins) + measureExcess(llvm::reverse(bins)) >
         energy * std::max(leastVariances / count, leastNoise);
}

/// Whether most channels reach much further from their mean one way than the
/// other. Those that a ReLU cut at 0 do so harmlessly.
static bool areSkewed(const SeenChannels &seen, bool isInput) {
  constexpr float leastRatio = 5;
  size_t skewed = 0;
  for (auto [min, max, mean] : llvm::zip_equal(seen.min, seen.max, seen.mean))
    skewed +=
        (isInput || min != 0) && (max - mean > leastRatio * (mean - min) ||
                                  mean - min > leastRatio * (max - mean));
  constexpr int64_t enoughValues = 1 << 14;
  return seen.count < enoughValues && 2 * skewed > seen.min.size();
}

void RangeAudit::examine(ModuleOp calibrated, const StatisticsTable &table) {
  for (Observation observation : findObservations(calibrated)) {
    auto spec = dyn_cast<PlainSpecAttr>(observation.observer.getSpec());
    auto entry = table.find(observation.key);
    if (!spec || spec.getMethod() != Method::Mse || entry == table.end() ||
        !entry->second.statistics.histogram)
      continue;
    std::vector<Histogram::Bin> bins =
        entry->second.statistics.histogram->getBins();
    uint64_t count = 0;
    for (Histogram::Bin bin : bins)
      count += bin.count;
    std::optional<SeenChannels> seen = SeenChannels::read(observation.op);
    for (Operation *reader : observation.op->getUsers()) {
      if (getRole(reader) != Role::Contraction)
        continue;
      if (count < minValues) {
        if (note.empty())
          note =
              llvm::formatv("the range of {0} rests on only {1} values; "
                            "calibrate on more, or new data may be clipped\n",
                            entry->second.description, count);
        continue;
      }
      if (hasHeavyTail(bins, count))
        heavyTensors.insert(getSourceName(reader));
      if (seen &&
          areSkewed(*seen, isa<BlockArgument>(observation.op.getInput())))
        heavyChannels.insert(getSourceName(reader));
    }
  }
}

llvm::StringSet<> RangeAudit::findHeavyTails(ModuleOp refined) const {
  llvm::StringSet<> balanced = findBalancedLayers(refined), heavy;
  for (StringRef name : heavyTensors.keys())
    if (!balanced.contains(name))
      heavy.insert(name);
  for (StringRef name : heavyChannels.keys())
    if (balanced.contains(name))
      heavy.insert(name);
  // Ops that have no name yet cannot be told apart.
  heavy.erase("");
  return heavy;
}

} // namespace qopt
