#include "Compile/Jit/Progress.h"
#include "Compile/Jit/Stream.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/Types.h"
#include "IR/Interpreter/Interpreter.h"
#include "Import/Prepare/Prepare.h"
#include "Quantize/Calibrate/Statistics.h"
#include "Quantize/Calibrate/Taps.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt {
namespace {

/// Works on a copy of the model in which each `qopt.observe` that is needed
/// names its value's key, and the others are gone.
class Collector {
public:
  Collector(ModuleOp original, ArrayRef<Observation> observations,
            const CollectOptions &options, Communicator &ranks)
      : options(options), ranks(ranks), taps(ranks) {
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
    bool hasData = options.hasData();
    bool roundsWeights = options.refinements.has(Refinement::RoundWeights);
    bool profiles = hasData && (options.everything || roundsWeights ||
                                options.refinements.needChannels());
    if (hasData && roundsWeights)
      for (auto &[layer, key] : findObservedLayers(original, observations))
        profiler.addMoments(key, layer);
    DenseSet<Operation *> wanted;
    for (Observation observation : observations)
      wanted.insert(mapping.lookup(observation.op.getOperation()));
    module->walk([&](ObserveOp op) {
      if (!wanted.contains(op))
        remove(op);
    });
    for (Observation observation : observations) {
      auto copy =
          cast<ObserveOp>(mapping.lookup(observation.op.getOperation()));
      Attribute spec = observation.observer.getSpec();
      bool everything = options.everything && !observation.isConstant;
      auto plain = dyn_cast<PlainSpecAttr>(spec);
      bool isProfiled = profiles && countChannels(observation) > 0;
      if (!plain && !everything && !isProfiled) {
        remove(copy);
        continue;
      }
      if (!taps.add(observation.key, getSpecAxis(spec),
                    everything ||
                        (plain && plain.getMethod() >= Method::Percentile))) {
        remove(copy);
        continue;
      }
      table[observation.key].description = describe(observation.op.getInput());
      if (isProfiled)
        profiler.addChannels(observation.key, countChannels(observation));
      copy.setObserver(observation.key);
      ObserverOp::create(builder, copy.getLoc(), observation.key, anySpec,
                         /*sources=*/nullptr, /*min=*/nullptr, /*max=*/nullptr);
      if (observation.isConstant)
        constantKeys.insert(copy.getObserverAttr());
    }
  }

  FailureOr<StatisticsTable> collect() {
    llvm::StringMap<Statistics> byKey;
    std::map<std::string, Profile> profiles;
    if (failed(observeConstants()) ||
        failed(options.hasData() ? observeData() : check(taps.start(0))) ||
        failed(check(taps.finish().moveInto(byKey))) ||
        failed(check(profiler.finish(ranks).moveInto(profiles))))
      return failure();
    for (auto &[key, statistics] : byKey)
      table[key.str()].statistics = std::move(statistics);
    for (auto &[key, profile] : profiles)
      table[key].profile = std::move(profile);
    return std::move(table);
  }

private:
  LogicalResult check(llvm::Error error) {
    return report(module->getContext(), std::move(error));
  }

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
      if (ranks.isRoot())
        taps.observe(op.getObserver(), contents->getValues<float>(),
                     contents->getShape(), nullptr);
      remove(op);
      return success();
    });
    return failure(walk.wasInterrupted());
  }

  void keepWhatCanRun(func::FuncOp function) {
    if (!options.watchRun && options.states.empty())
      keepOnlyObserved(function);
    llvm::StringSet<> keys;
    function.walk([&](ObserveOp op) { keys.insert(op.getObserver()); });
    std::optional<std::string> unknown = cutAtUnknownOps(function);
    if (!unknown || !options.blockage)
      return;
    function.walk([&](ObserveOp op) { keys.erase(op.getObserver()); });
    *options.blockage = {std::move(*unknown), std::move(keys)};
  }

  LogicalResult observeData() {
    if (func::FuncOp entry = lookUpEntry(*module))
      keepWhatCanRun(entry);
    std::unique_ptr<Engine> engine =
        Engine::create(*module, {.threads = options.threads});
    if (!engine)
      return failure();
    RunHooks hooks;
    hooks.observe = [&](ObserveOp op, ArrayRef<float> values,
                        ArrayRef<int64_t> shape) {
      taps.observe(op.getObserver(), values, shape, &engine->getThreadPool());
      profiler.observe(op.getObserver(), values, shape,
                       engine->getThreadPool());
    };
    Stream stream(*engine, options.states);
    return options.samples ? runSamples(stream, hooks)
                           : runFiles(stream, hooks);
  }

  LogicalResult runSamples(Stream &stream, const RunHooks &hooks) {
    assert(ranks.getSize() == 1 && "ranks share only files");
    const Samples &samples = *options.samples;
    if (failed(check(taps.start(samples.count))))
      return failure();
    return runAll(stream, hooks, samples.count, samples.get);
  }

  LogicalResult runFiles(Stream &stream, const RunHooks &hooks) {
    std::unique_ptr<SampleReader> samples =
        stream.openSamples(options.data, options.photos);
    if (!samples || failed(check(samples->checkNotEmpty())) ||
        failed(check(taps.start(samples->getRunCount()))))
      return failure();
    samples->keepShare(ranks.getRank(), ranks.getSize());
    return runAll(stream, hooks, samples->getRunCount(),
                  [&](int64_t) -> FailureOr<std::vector<Tensor>> {
                    std::vector<Tensor> inputs;
                    if (failed(check(samples->next().moveInto(inputs))))
                      return failure();
                    return inputs;
                  });
  }

  LogicalResult
  runAll(Stream &stream, const RunHooks &hooks, int64_t count,
         function_ref<FailureOr<std::vector<Tensor>>(int64_t)> getInputs) {
    std::vector<Tensor> outputs;
    return runWithProgress(
        module->getContext(), "calibrating", count, [&](int64_t number) {
          FailureOr<std::vector<Tensor>> inputs = getInputs(number);
          if (failed(inputs) || failed(stream.run(*inputs, outputs, hooks)))
            return failure();
          if (options.watchRun)
            options.watchRun(*inputs, outputs);
          return check(taps.endRun());
        });
  }

  const CollectOptions &options;
  Communicator &ranks;
  OwningOpRef<ModuleOp> module;
  Taps taps;
  Profiler profiler;
  DenseSet<Attribute> constantKeys;
  StatisticsTable table;
};

} // namespace

FailureOr<StatisticsTable> collectStatistics(ModuleOp module,
                                             ArrayRef<Observation> observations,
                                             const CollectOptions &options,
                                             Communicator &ranks) {
  return Collector(module, observations, options, ranks).collect();
}

} // namespace qopt
