#include "Quantize/Calibrate/Calibrate.h"

#include "Base/Support/OutputFile.h"
#include "Compile/Lower/Lower.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "Quantize/Calibrate/Statistics.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_CALIBRATEPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

using Members = SmallVector<const Statistics *, 2>;

std::optional<std::vector<Range>>
chooseGroupRanges(const Members &members, const RangeOptions &options) {
  Statistics merged;
  if (options.method >= Method::Percentile)
    merged.histogram.emplace();
  for (const Statistics *member : members) {
    if (options.method != Method::MovingAverage) {
      merged.merge(*member);
      continue;
    }
    // Averages do not merge, so the group takes the range that holds them all.
    if (member->movingAverage.size() != member->extremes.size())
      return std::nullopt;
    merged.merge({.extremes = member->movingAverage});
  }
  return chooseRanges(merged, options.method == Method::MovingAverage
                                  ? RangeOptions()
                                  : options);
}

LogicalResult setRange(ObserverOp observer, const Members &members,
                       ObserveOp blamed) {
  // Conversion reports an observer that saw nothing.
  if (llvm::all_of(members, [](const Statistics *member) {
        return member->extremes.empty();
      }))
    return success();
  RangeOptions options =
      cast<PlainSpecAttr>(observer.getSpec()).getRangeOptions();
  std::optional<std::vector<Range>> ranges =
      chooseGroupRanges(members, options);
  auto refuse = [&] {
    return emitError(blamed.getLoc(), "cannot choose a range for ")
           << describe(blamed.getInput()) << " by '"
           << stringifyMethod(options.method) << "': ";
  };
  if (!ranges && options.method == Method::MovingAverage)
    return refuse() << "moving averages cannot be merged";
  if (!ranges)
    return refuse() << (options.method == Method::MinMax
                            ? "a channel holds no finite value"
                            : "the statistics have no histogram");
  std::optional<int64_t> axis = getSpecAxis(observer.getSpec());
  int64_t channels = axis ? blamed.getType().getDimSize(*axis) : 1;
  if (std::ssize(*ranges) != channels)
    return refuse() << "the statistics have " << ranges->size()
                    << " channels, expected " << channels;
  observer.setMin(
      llvm::map_to_vector(*ranges, [](Range range) { return range.min; }));
  observer.setMax(
      llvm::map_to_vector(*ranges, [](Range range) { return range.max; }));
  return success();
}

LogicalResult setRanges(ArrayRef<Observation> observations,
                        const StatisticsTable &table) {
  llvm::MapVector<ObserverOp, std::pair<ObserveOp, Members>> groups;
  DenseSet<std::pair<Operation *, const Statistics *>> counted;
  for (Observation observation : observations) {
    if (!isa<PlainSpecAttr>(observation.observer.getSpec()))
      continue;
    const Statistics *statistics = &table.at(observation.key).statistics;
    if (counted.insert({observation.observer, statistics}).second)
      groups.try_emplace(observation.observer, observation.op, Members())
          .first->second.second.push_back(statistics);
  }
  for (auto &[observer, group] : groups)
    if (failed(setRange(observer, group.second, group.first)))
      return failure();
  return success();
}

LogicalResult reportNonFinite(ArrayRef<Observation> observations,
                              const StatisticsTable &table) {
  // What goes wrong in one tensor spreads to all after it.
  bool hasWarned = false;
  for (Observation observation : observations) {
    auto entry = table.find(observation.key);
    if (entry == table.end() || entry->second.statistics.nonFiniteCount == 0)
      continue;
    const auto &[description, statistics, profile] = entry->second;
    if (statistics.extremes.empty())
      return emitError(observation.op.getLoc(), description)
             << " holds only NaN and infinities";
    if (!std::exchange(hasWarned, true))
      emitWarning(observation.op.getLoc(), "calibration ignored ")
          << statistics.nonFiniteCount << " NaN or infinite values in "
          << description;
  }
  return success();
}

class Calibrator {
public:
  Calibrator(ModuleOp module, const CalibratePassOptions &options,
             CalibrationSession &session)
      : module(module), options(options), session(session) {}

  LogicalResult run() {
    FailureOr<Refinements> chosen = Refinements::read(module);
    if (failed(chosen))
      return failure();
    std::vector<Observation> observations = observe();
    FailureOr<StatisticsTable> table = canRecall(observations)
                                           ? recall(observations)
                                           : gather(observations, *chosen);
    if (failed(table))
      return failure();
    if (replaceUnseenRanges(module, observations, *table, session.blockage))
      observations = observe();
    if (separateUnevenJoins(module, observations, *table))
      observations = observe();
    return success(succeeded(setRanges(observations, *table)) &&
                   succeeded(attachStatistics(module, observations,
                                              std::move(*table), *chosen)));
  }

private:
  /// Without data, the weights of all functions still get their ranges.
  std::vector<Observation> observe() const {
    return findObservations(module, !options.data.empty() || session.samples ||
                                        !options.statistics.empty());
  }

  LogicalResult check(llvm::Error error) {
    return report(module.getContext(), std::move(error));
  }

  /// Adds the saved statistics of the model's values to `table`.
  LogicalResult mergeSaved(ArrayRef<Observation> observations,
                           StatisticsTable &table) {
    llvm::StringSet<> found;
    for (const std::string &path : options.statistics) {
      StatisticsTable saved;
      if (failed(check(readStatistics(path).moveInto(saved))))
        return failure();
      if (!saved.empty() &&
          llvm::none_of(observations, [&](const Observation &observation) {
            return saved.contains(observation.key);
          }))
        return emitError(UnknownLoc::get(module.getContext()), "'")
               << path << "' holds the statistics of another model";
      for (auto &[key, value] : saved) {
        ValueStatistics &merged = table[key];
        if (merged.statistics.extremes.empty())
          merged.profile = std::move(value.profile);
        else if (!value.statistics.extremes.empty())
          merged.profile.merge(value.profile);
        merged.description = value.description;
        merged.statistics.merge(value.statistics);
        found.insert(key);
      }
    }
    for (Observation observation : observations)
      if (options.data.empty() && !session.samples && !observation.isConstant &&
          !found.contains(observation.key) &&
          isa<PlainSpecAttr>(observation.observer.getSpec()))
        return emitError(
                   observation.op.getLoc(),
                   "calibration needs data: there are no saved statistics of ")
               << describe(observation.op.getInput());
    return success();
  }

  bool canRecall(ArrayRef<Observation> observations) const {
    return session.statistics &&
           llvm::all_of(observations, [&](Observation observation) {
             auto spec =
                 dyn_cast<PlainSpecAttr>(observation.observer.getSpec());
             if (!spec || observation.isConstant)
               return true;
             auto kept = session.statistics->find(observation.key);
             return kept != session.statistics->end() &&
                    (spec.getMethod() < Method::Percentile ||
                     kept->second.statistics.histogram);
           });
  }

  /// Only the constants are observed again.
  FailureOr<StatisticsTable> recall(ArrayRef<Observation> observations) {
    Communicator alone;
    FailureOr<StatisticsTable> table =
        collectStatistics(module, observations, {}, alone);
    if (failed(table))
      return failure();
    for (const Observation &observation : observations)
      if (auto kept = session.statistics->find(observation.key);
          kept != session.statistics->end())
        (*table)[kept->first] = kept->second;
    return table;
  }

  FailureOr<StatisticsTable> gather(ArrayRef<Observation> observations,
                                    Refinements chosen) {
    const Samples *samples = session.samples;
    if (containsOp<FakeQuantOp>(module))
      return emitError(
          module.getLoc(),
          "cannot calibrate a model that is already fake-quantized");
    if (samples && !options.data.empty())
      return emitError(
          module.getLoc(),
          "calibration takes either samples or a path to data, not both");
    if (samples && (samples->count <= 0 || !samples->get))
      return emitError(module.getLoc(), "there are no samples to calibrate on");
    StringRef path = options.saveStatistics;
    bool saves = !path.empty() && session.ranks.isRoot();
    if (saves && failed(check(checkWritable(path))))
      return failure();
    FailureOr<StatisticsTable> table = collectStatistics(
        module, observations,
        {options.data, options.threads, !path.empty(), getPhotoOptions(options),
         chosen, samples, session.watchRun, session.states, &session.blockage},
        session.ranks);
    if (failed(table) || failed(mergeSaved(observations, *table)) ||
        failed(reportNonFinite(observations, *table)))
      return failure();
    StatisticsTable kept = *table;
    for (const Observation &observation : observations)
      if (observation.isConstant)
        kept.erase(observation.key);
    if (session.statistics)
      for (auto &[key, earlier] : *session.statistics)
        if (earlier.statistics.histogram || !kept.contains(key))
          kept[key] = std::move(earlier);
    if (saves && failed(check(writeStatistics(path, kept))))
      return failure();
    session.statistics = std::move(kept);
    return table;
  }

  ModuleOp module;
  const CalibratePassOptions &options;
  CalibrationSession &session;
};

struct CalibratePass : impl::CalibratePassBase<CalibratePass> {
  using Base::Base;
  CalibratePass(CalibratePassOptions options, Samples samples)
      : Base(std::move(options)), samples(std::move(samples)) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    codegen::registerCodegenDialects(registry);
  }

  void runOnOperation() override {
    Communicator alone;
    CalibrationSession session{alone, samples ? &*samples : nullptr};
    CalibratePassOptions options{data,
                                 preset,
                                 resize,
                                 crop,
                                 llvm::to_vector(mean),
                                 llvm::to_vector(deviation),
                                 llvm::to_vector(statistics),
                                 saveStatistics,
                                 threads};
    Attribute chosen = getOperation()->getAttr(attr::entry);
    if (failed(chooseEntry(getOperation(), entry)) ||
        failed(calibrate(getOperation(), options, session)) ||
        (refine && failed(runRefinements(getOperation()))))
      signalPassFailure();
    // The other functions may be calibrated next.
    if (chosen)
      getOperation()->setAttr(attr::entry, chosen);
    else
      getOperation()->removeAttr(attr::entry);
  }

  LogicalResult runRefinements(ModuleOp module) {
    OpPassManager passes(ModuleOp::getOperationName());
    addRefinementPasses(passes, *Refinements::read(module));
    allowMissingStatistics(module);
    LogicalResult result = runPipeline(passes, module);
    dropRefineAttributes(module);
    return result;
  }

  std::optional<Samples> samples;
};

} // namespace

PhotoOptions getPhotoOptions(const CalibratePassOptions &options) {
  return {options.preset,
          options.resize,
          options.crop,
          {options.mean.begin(), options.mean.end()},
          {options.deviation.begin(), options.deviation.end()}};
}

LogicalResult calibrate(ModuleOp module, const CalibratePassOptions &options,
                        CalibrationSession &session) {
  return Calibrator(module, options, session).run();
}

std::unique_ptr<Pass> createCalibratePass(CalibratePassOptions options,
                                          Samples samples) {
  return std::make_unique<CalibratePass>(std::move(options),
                                         std::move(samples));
}

} // namespace qopt
