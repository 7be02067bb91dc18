#include "Train/Trainer/Trainer.h"

#include "Base/Data/Labels.h"
#include "Base/Support/Error.h"
#include "IR/Analysis/Batching.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Ports.h"
#include "Import/Prepare/Prepare.h"
#include "Quantize/Recipe/Recipe.h"
#include "Train/Trainer/Replica.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

constexpr int64_t defaultRows = 32;
constexpr int64_t defaultPasses = 3;
constexpr int64_t maxDefaultSteps = 2000;

/// The loop over steps: what each one reads, and what happens between them.
class Trainer {
public:
  Trainer(Replica &replica, const Dataset &data, const TrainOptions &options,
          ArrayRef<FlagChange> schedule, Communicator &ranks)
      : replica(replica), data(data), options(options), schedule(schedule),
        ranks(ranks),
        batches(data.shuffle(*options.batchSize, options.seed, 0)),
        learningRate(chooseLearningRate()) {
    progress.rank = ranks.getRank();
    progress.steps = options.steps.value_or(
        std::min(defaultPasses * std::ssize(batches), maxDefaultSteps));
  }

  LogicalResult run() {
    for (const FlagChange &change : schedule)
      if (replica.getObservers().find(change.name).empty())
        emitWarning(change.location, "this entry matches no observer");
    if (failed(replica.check(ranks.expectSame(
            "the options",
            llvm::formatv("{0} {1:e9} {2:e9} {3} {4} {5}", progress.steps,
                          learningRate, options.momentum, options.gradientCodec,
                          options.checkpoint.empty(),
                          options.checkpointInterval)
                .str()))) ||
        failed(resume()))
      return failure();
    report();
    while (progress.step < progress.steps) {
      if (failed(step()))
        return failure();
      report();
      if ((progress.step % options.checkpointInterval == 0 ||
           progress.step == progress.steps) &&
          failed(save()))
        return failure();
    }
    return success();
  }

private:
  float chooseLearningRate() const {
    if (options.learningRate)
      return *options.learningRate;
    if (options.optimizer == OptimizerKind::Sgd)
      return 1e-3F;
    // Adam moves each weight by about the rate, whatever its gradient. Those
    // moves add up, while errors of rounding grow only as their number's root.
    float divisor = std::sqrt(static_cast<float>(replica.countTrained())) / 3;
    return replica.getObservers().getMedianWeightScale() /
           std::max(divisor, 100.0F);
  }

  LogicalResult resume() {
    if (options.checkpoint.empty())
      return success();
    if (failed(replica.check(replica.load(options.checkpoint))))
      return failure();
    progress.step = savedStep = replica.getStep();
    if (savedStep > progress.steps)
      return replica.emitError()
             << "the checkpoint '" << options.checkpoint << "' is from step "
             << savedStep << ", past the last step of " << progress.steps;
    return success();
  }

  void report() {
    progress.bytesSent = replica.getBytesSent();
    if (options.onProgress)
      options.onProgress(progress, replica.getObservers());
  }

  void applySchedule(int64_t step) {
    ObserverState &observers = replica.getObservers();
    for (const FlagChange &change : schedule) {
      if (std::max<int64_t>(*change.fromStep, 1) != step)
        continue;
      if (change.observerEnabled)
        observers.setObserverEnabled(*change.observerEnabled, change.name);
      if (change.fakeQuantEnabled)
        observers.setFakeQuantEnabled(*change.fakeQuantEnabled, change.name);
    }
  }

  LogicalResult step() {
    int64_t done = progress.step++;
    applySchedule(progress.step);
    if (int64_t due = done / std::ssize(batches); due != pass)
      batches = data.shuffle(*options.batchSize, options.seed, pass = due);
    float rate =
        learningRate * (1 - static_cast<double>(done) / progress.steps);
    FailureOr<float> loss = replica.step(batches[done % batches.size()], rate);
    if (failed(loss))
      return failure();
    progress.loss = loss;
    return std::isfinite(*loss) ? success() : stop("the loss is");
  }

  LogicalResult save() {
    if (!replica.isFinite())
      return stop("a weight or a gradient is");
    if (options.checkpoint.empty())
      return success();
    savedStep = progress.step;
    return replica.check(replica.save(options.checkpoint));
  }

  LogicalResult stop(StringRef what) {
    InFlightDiagnostic error = replica.emitError();
    error << what << " not finite at step " << progress.step
          << "; check the data, or lower the learning rate. ";
    if (savedStep == 0)
      return error << "There is no checkpoint.";
    return error << "The last good checkpoint is '" << options.checkpoint
                 << "', from step " << savedStep << ".";
  }

  Replica &replica;
  const Dataset &data;
  const TrainOptions &options;
  ArrayRef<FlagChange> schedule;
  Communicator &ranks;
  /// Those of `pass`.
  std::vector<Dataset::Batch> batches;
  int64_t pass = 0;
  float learningRate;
  TrainProgress progress;
  int64_t savedStep = 0;
};

llvm::Error checkOptions(const TrainOptions &options) {
  if (options.steps.value_or(0) < 0)
    return makeError("the number of steps cannot be negative");
  if (options.batchSize.value_or(1) < 1 || options.checkpointInterval < 1)
    return makeError("the batch size and the checkpoint interval must be "
                     "positive");
  float rate = options.learningRate.value_or(0);
  if (!std::isfinite(rate) || rate < 0)
    return makeError("the learning rate must be finite, and not negative");
  if (!std::isfinite(options.momentum) || options.momentum < 0 ||
      options.momentum >= 1)
    return makeError("the momentum must be at least 0, and below 1");
  return llvm::Error::success();
}

llvm::Expected<Dataset> loadData(func::FuncOp function, ArrayRef<Port> inputs,
                                 const TrainOptions &options,
                                 const TrainEnvironment &environment) {
  auto reader =
      SampleReader::open(options.data, inputs,
                         {.splitSymbolicBatch = hasIndependentRows(function),
                          .photos = environment.photos});
  if (!reader)
    return reader.takeError();
  if (llvm::Error error = (*reader)->checkNotEmpty())
    return error;
  if (StringRef note = (*reader)->getNote(); !note.empty())
    emitRemark(UnknownLoc::get(function.getContext()), note);
  auto labels = readLabels(options.labels, **reader);
  if (!labels)
    return labels.takeError();
  return Dataset::load(**reader, std::move(*labels), environment.neighbour);
}

/// A sample of a model that was exported with a batch is that many rows.
int64_t chooseBatchSize(const Dataset &data) {
  ArrayRef<Shape> shapes = data.getGroups().front().shapes;
  int64_t rows = !shapes.empty() && shapes[0].size() > 1 ? shapes[0][0] : 1;
  return defaultRows / std::clamp<int64_t>(rows, 1, defaultRows);
}

} // namespace

LogicalResult train(ModuleOp module, const TrainOptions &options,
                    const TrainEnvironment &environment) {
  FailureOr<Recipe> recipe =
      options.recipe.empty() ? Recipe()
                             : readRecipe(options.recipe, module.getContext());
  FailureOr<func::FuncOp> entry = findStraightEntry(module);
  if (failed(report(module.getContext(), checkOptions(options))) ||
      failed(recipe) || failed(entry))
    return failure();
  // A model that was annotated in place is still in its own dialect.
  if (llvm::any_of(entry->getOps<QuantizableOpInterface>(),
                   [](Operation *op) { return !isa<GraphOpInterface>(op); }) &&
      failed(prepare(module)))
    return failure();
  FailureOr<Signature> signature = getSignature(*entry);
  if (failed(signature))
    return failure();
  llvm::Expected<Dataset> data =
      loadData(*entry, signature->inputs, options, environment);
  if (!data)
    return report(module.getContext(), data.takeError());

  TrainOptions settled = options;
  settled.batchSize = options.batchSize.value_or(chooseBatchSize(*data));
  std::unique_ptr<Replica> replica =
      Replica::create(*entry, *data, settled, environment.ranks);
  if (!replica || failed(Trainer(*replica, *data, settled, recipe->schedule,
                                 environment.ranks)
                             .run()))
    return failure();
  replica->writeToModel();
  recordNamesAndVersion(module);
  return success();
}

LogicalResult train(ModuleOp module, const TrainOptions &options) {
  llvm::Expected<std::unique_ptr<Communicator>> ranks = Communicator::join();
  if (!ranks)
    return report(module.getContext(), ranks.takeError());
  if (succeeded(train(module, options, {**ranks})))
    return report(module.getContext(), (*ranks)->agree(llvm::Error::success()));
  llvm::consumeError((*ranks)->agree(makeError("its training failed")));
  return failure();
}

} // namespace qopt
