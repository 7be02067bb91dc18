#include "Calibration/Statistics.h"
#include "Dialect/Annotations.h"
#include "Dialect/Types.h"
#include "Execution/Engine.h"
#include "Reference/Interpreter.h"
#include "Transforms/Prepare/Prepare.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt {
namespace {

/// Gathers the statistics of one value.
class Tap {
public:
  explicit Tap(std::optional<int64_t> axis) : axis(axis) {}

  void keepHistogram() { histograms.resize(axis ? 0 : 1); }

  void observe(ArrayRef<float> values, ArrayRef<int64_t> shape,
               runtime::ThreadPool *pool) {
    ChannelLayout layout;
    if (axis)
      layout = {shape[*axis], countElements(shape.drop_front(*axis + 1))};
    statistics.observe({values.data(), values.size()}, layout);
    if (histograms.empty())
      return;
    constexpr size_t minValuesPerThread = 1 << 14;
    if (!pool || values.size() < pool->size() * minValuesPerThread)
      return histograms[0].add({values.data(), values.size()});

    // Counts add up exactly, so each thread keeps its own.
    histograms.resize(pool->size());
    auto addPart = [&](size_t part) {
      size_t begin = values.size() * part / histograms.size();
      size_t end = values.size() * (part + 1) / histograms.size();
      histograms[part].add({values.data() + begin, end - begin});
    };
    pool->run(
        [](const void *context, int64_t begin, int64_t end) {
          llvm::for_each(llvm::seq(begin, end),
                         *static_cast<const decltype(addPart) *>(context));
        },
        &addPart, std::ssize(histograms));
  }

  Statistics finish() {
    if (!histograms.empty())
      statistics.histogram.emplace();
    for (const Histogram &histogram : histograms)
      statistics.histogram->merge(histogram);
    return std::move(statistics);
  }

private:
  std::optional<int64_t> axis;
  Statistics statistics;
  std::vector<Histogram> histograms;
};

/// Works on a copy of the model in which each `qopt.observe` that is needed
/// names its value's key, and the others are gone.
class Collector {
public:
  Collector(ModuleOp original, ArrayRef<Observation> observations,
            const CollectOptions &options)
      : options(options) {
    IRMapping mapping;
    module = cast<ModuleOp>(original->clone(mapping));
    for (auto observer :
         llvm::make_early_inc_range(module->getOps<ObserverOp>()))
      observer.erase();
    auto builder = OpBuilder::atBlockBegin(module->getBody());
    // The verifier wants an observer, but its spec is never read.
    auto anySpec =
        builder.getAttr<FixedSpecAttr>(builder.getAttr<CodesAttr>(CodeType::U8),
                                       builder.getF64FloatAttr(1), 0);
    for (Observation observation : observations) {
      auto copy =
          cast<ObserveOp>(mapping.lookup(observation.op.getOperation()));
      Attribute spec = observation.observer.getSpec();
      bool everything = options.everything && !observation.isConstant;
      auto plain = dyn_cast<PlainSpecAttr>(spec);
      if (!plain && !everything) {
        remove(copy);
        continue;
      }
      auto [tap, isNew] = taps.try_emplace(observation.key, getSpecAxis(spec));
      if (everything || plain.getMethod() >= Method::Percentile)
        tap->second.keepHistogram();
      if (!isNew) {
        remove(copy);
        continue;
      }
      table[observation.key].description = describe(observation.op.getInput());
      copy.setObserver(observation.key);
      ObserverOp::create(builder, copy.getLoc(), observation.key, anySpec,
                         /*sources=*/nullptr, /*min=*/nullptr, /*max=*/nullptr);
      if (observation.isConstant)
        constantKeys.insert(copy.getObserverAttr());
    }
  }

  FailureOr<StatisticsTable> collect() {
    if (failed(observeConstants()) ||
        (!options.data.empty() && failed(observeData())))
      return failure();
    for (auto &[key, tap] : taps)
      table[key.str()].statistics = tap.finish();
    return std::move(table);
  }

private:
  static void remove(ObserveOp op) {
    op.replaceAllUsesWith(op.getInput());
    op.erase();
  }

  LogicalResult observeConstants() {
    if (failed(prepare(*module)))
      return failure();
    WalkResult walk = module->walk([&](ObserveOp op) -> WalkResult {
      if (!constantKeys.contains(op.getObserverAttr()))
        return success();
      std::optional<Tensor> contents = evaluateConstant(op.getInput());
      if (!contents)
        return emitError(op.getLoc(), "cannot evaluate the constant ")
               << describe(op.getInput());
      taps.find(op.getObserver())
          ->second.observe(contents->getValues<float>(), contents->getShape(),
                           nullptr);
      remove(op);
      return success();
    });
    return failure(walk.wasInterrupted());
  }

  LogicalResult observeData() {
    std::unique_ptr<Engine> engine =
        Engine::create(*module, {.threads = options.threads});
    std::unique_ptr<SampleReader> samples =
        engine ? engine->openSamples(options.data, options.photos) : nullptr;
    if (!samples)
      return failure();
    RunHooks hooks;
    hooks.observe = [&](ObserveOp op, ArrayRef<float> values) {
      taps.find(op.getObserver())
          ->second.observe(values, getShape(op), &engine->getThreadPool());
    };
    return engine->runAll(
        *samples, "calibrating",
        [](ArrayRef<Tensor>) { return llvm::Error::success(); }, hooks);
  }

  const CollectOptions &options;
  OwningOpRef<ModuleOp> module;
  llvm::StringMap<Tap> taps;
  DenseSet<Attribute> constantKeys;
  StatisticsTable table;
};

} // namespace

FailureOr<StatisticsTable> collectStatistics(ModuleOp module,
                                             ArrayRef<Observation> observations,
                                             const CollectOptions &options) {
  return Collector(module, observations, options).collect();
}

} // namespace qopt
