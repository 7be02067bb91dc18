#include "Commands.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Rewrite/ControlFlow.h"
#include "IR/Rewrite/RunPasses.h"
#include "Quantize.h"
#include "Ranks.h"
#include "Repair/Summary.h"
#include "Train/Trainer/Checkpoint.h"
#include "Train/Trainer/Trainer.h"
#include "qopt/Pipelines.h"
#include "qopt/Pipelines/ModelFile.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

namespace qopt::driver {
namespace {

/// Shows how training goes, and sums it up.
class Monitor {
public:
  explicit Monitor(Console &console) : console(console) {}

  void record(const TrainProgress &progress) {
    Clock::time_point now = Clock::now();
    std::chrono::duration<double> elapsed = now - std::exchange(previous, now);
    last = progress;
    if (!progress.loss)
      return;
    losses.push_back(*progress.loss);
    seconds.push_back(elapsed.count());
    // A log gets a line now and then; a terminal has one line that changes.
    bool isTerminal = llvm::errs().is_displayed();
    if (losses.size() > 1 && progress.step < progress.steps &&
        now - shown < std::chrono::milliseconds(isTerminal ? 100 : 10'000))
      return;
    shown = now;
    std::string line = llvm::formatv("step {0} of {1}: loss {2}", progress.step,
                                     progress.steps, formatLoss());
    // The first step also compiles.
    if (losses.size() > 1 && progress.step < progress.steps) {
      auto left =
          std::llround(getStepSeconds() * (progress.steps - progress.step));
      line += llvm::formatv(", {0}:{1,0+2} left", left / 60, left % 60);
    }
    if (isTerminal)
      console.showStatus(line);
    else
      llvm::errs() << line << '\n';
  }

  void printSummary(llvm::raw_ostream &stream) const {
    if (losses.empty())
      stream << "No step was left to train.\n";
    else
      stream << llvm::formatv(
          "Trained to step {0}; the loss went from {1} to {2}.\n", last.step,
          llvm::format("%.4g", losses.front()), formatLoss());
  }

  void printJson(llvm::raw_ostream &stream) const {
    stream << llvm::json::Value(llvm::json::Object{
                  {"steps", last.step},
                  {"losses", llvm::json::Array(losses)},
                  {"median_step_ms", 1000 * getStepSeconds()},
                  {"bytes_sent", last.bytesSent}})
           << '\n';
  }

private:
  using Clock = std::chrono::steady_clock;
  /// Single steps are noisy.
  static constexpr size_t recentSteps = 20;

  std::string formatLoss() const {
    ArrayRef<double> recent =
        ArrayRef(losses).drop_front(losses.size() / 2).take_back(recentSteps);
    return llvm::to_string(
        llvm::format("%.4g", llvm::sum_of(recent) / recent.size()));
  }

  double getStepSeconds() const {
    std::vector<double> recent =
        ArrayRef(seconds).drop_front(seconds.size() > 1).take_back(recentSteps);
    llvm::sort(recent);
    return recent.empty() ? 0 : recent[recent.size() / 2];
  }

  Console &console;
  TrainProgress last;
  std::vector<double> losses;
  std::vector<double> seconds;
  Clock::time_point previous;
  Clock::time_point shown;
};

/// A checkpoint fits only the observers that its release chose.
llvm::Error adoptDefaultsOf(StringRef checkpoint, ModuleOp module,
                            Communicator &ranks) {
  char isFirst = ranks.isRoot() && Checkpoint::peekVersion(checkpoint) == 1;
  llvm::Error error = ranks.broadcast(std::span(&isFirst, 1));
  if (isFirst)
    module->setAttr(attr::defaults, Builder(module).getI64IntegerAttr(1));
  return error;
}

/// Takes a float or an observed model to a fake-quantized one. `repairs` gets
/// the lines that say what was repaired on the way.
LogicalResult insertFakeQuant(ModuleOp module, const Arguments &arguments,
                              Communicator &ranks, std::string &repairs) {
  if (containsOp<QuantizeOp, DequantizeOp, YieldOp>(module))
    return emitError(UnknownLoc::get(module.getContext()),
                     "the model is already quantized or fused; train the float "
                     "model");
  if (!containsOp<ObserveOp, FakeQuantOp>(module)) {
    if (failed(unrollLoops(module)))
      return failure();
    RepairOptions options = getRepairOptions(arguments);
    options.keepsObservers = true;
    if (!arguments.statistics.empty())
      options.calibrate.data.clear();
    FailureOr<Outcome> outcome = quantize(module, options, ranks);
    if (failed(outcome))
      return failure();
    repairs = describeChanges(*outcome);
  } else if (arguments.tunesCalibration()) {
    return emitError(UnknownLoc::get(module.getContext()),
                     "the model already has its observers, so --method, "
                     "--effort, --dynamic, "
                     "--reduce-range and --statistics would change nothing");
  }
  PassManager passes(module.getContext());
  passes.addPass(createInsertFakeQuantPass(
      {.learnable = arguments.training.learnsScales}));
  return qopt::runPasses(passes, module);
}

TrainOptions getTrainOptions(const Arguments &arguments) {
  const TrainingArguments &given = arguments.training;
  TrainOptions options{.data = arguments.data,
                       .labels = arguments.labels,
                       .recipe = arguments.recipe,
                       .steps = given.steps,
                       .batchSize = given.batchSize,
                       .seed = given.seed,
                       .learningRate = given.learningRate,
                       .checkpoint = given.checkpoint,
                       .threads = arguments.threads};
  if (given.optimizer == "sgd")
    options.optimizer = OptimizerKind::Sgd;
  options.momentum = given.momentum.value_or(options.momentum);
  options.checkpointInterval =
      given.checkpointInterval.value_or(options.checkpointInterval);
  options.gradientCodec = given.gradientCodec.value_or(options.gradientCodec);
  return options;
}

bool trainOnRank(const Arguments &arguments, Console &console,
                 Communicator &ranks) {
  OwningOpRef<ModuleOp> module = console.load(arguments);
  std::string repairs;
  if (!module ||
      !console.check(
          adoptDefaultsOf(arguments.training.checkpoint, *module, ranks)) ||
      failed(insertFakeQuant(*module, arguments, ranks, repairs)))
    return false;
  TrainOptions options = getTrainOptions(arguments);
  Monitor monitor(console);
  if (ranks.isRoot())
    options.onProgress = [&](const TrainProgress &progress, Observers &) {
      monitor.record(progress);
    };
  StringRef output = ranks.isRoot() ? StringRef(arguments.output) : "-";
  if (failed(train(*module, options, {ranks, arguments.photos, output})))
    return false;
  if (!ranks.isRoot())
    return true;

  console.clearProgress();
  module.get()->removeAttr(attr::defaults);
  PassManager passes(module->getContext());
  if (!arguments.training.keepsFakeQuant)
    passes.addPass(createConvertPass());
  if (failed(qopt::runPasses(passes, *module)) ||
      failed(writeModel(*module, output)))
    return false;
  llvm::raw_ostream &stream = output == "-" ? llvm::errs() : llvm::outs();
  (arguments.json ? llvm::errs() : stream) << repairs;
  arguments.json ? monitor.printJson(stream) : monitor.printSummary(stream);
  return true;
}

} // namespace

bool trainModel(const Arguments &arguments) {
  return runOnRanks(arguments, trainOnRank);
}

} // namespace qopt::driver
