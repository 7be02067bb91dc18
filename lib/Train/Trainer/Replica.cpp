#include "Train/Trainer/Replica.h"

#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Diagnostics.h"
#include "Train/Trainer/Step.h"

#include "llvm/Support/FileSystem.h"

#include <cmath>

using namespace mlir;
using llvm::Error;

namespace qopt {

/// Each holds the activations of a whole batch.
static constexpr size_t maxEngines = 4;

Replica::Replica(func::FuncOp model, const Dataset &data,
                 const TrainOptions &options, Communicator &ranks)
    : model(model), data(data), options(options), ranks(ranks),
      parameters(separateParameters(model)) {}

std::unique_ptr<Replica> Replica::create(func::FuncOp model,
                                         const Dataset &data,
                                         const TrainOptions &options,
                                         Communicator &ranks) {
  std::unique_ptr<Replica> replica(new Replica(model, data, options, ranks));
  return succeeded(replica->initialize()) ? std::move(replica) : nullptr;
}

InFlightDiagnostic Replica::emitError() const {
  return mlir::emitError(UnknownLoc::get(model->getContext()));
}

LogicalResult Replica::check(Error error) const {
  return report(model->getContext(), std::move(error));
}

LogicalResult Replica::initialize() {
  auto simulated = findSimulatedObservers(model);
  if (failed(simulated))
    return failure();
  size_t sampleInputs = model.getNumArguments() + !data.getLabels().empty();
  arguments.resize(sampleInputs + parameters.size() +
                   simulated->size() * buffer::Count + 1);
  state = MutableArrayRef(arguments).drop_front(sampleInputs).drop_back();
  for (auto [number, parameter] : llvm::enumerate(parameters)) {
    state[number] = readConstant(parameter);
    trained.push_back(number);
  }
  observers.emplace(std::move(*simulated), state.drop_front(parameters.size()));
  gains.assign(trained.size(), 1);
  for (auto [number, unit] : observers->findLearned()) {
    trained.push_back(parameters.size() + number);
    // Unlike SGD's, Adam's moves do not follow the size of what they change.
    gains.push_back(options.optimizer == OptimizerKind::Adam
                        ? unit / observers->getMedianWeightScale()
                        : 1);
  }
  if (trained.empty())
    return emitError() << "the model has no float weights to train";

  size_t count = 0;
  for (unsigned number : trained)
    count += state[number].size();
  gradients.resize(count);
  optimizer.emplace(options.optimizer, options.momentum, count);
  if (failed(check(GradientReducer::create(ranks, count,
                                           {.codec = options.gradientCodec})
                       .moveInto(reducer))))
    return failure();

  describeCheckpoint();
  for (auto [name, value] : checkpoint.settings)
    if (failed(check(
            ranks.expectSame(("the " + name).str(), std::to_string(value)))))
      return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// The step
//===----------------------------------------------------------------------===//

Engine *Replica::getEngine(const Dataset::Group &group, int64_t share) {
  if (auto known = engines.find(&group); known != engines.end())
    return known->second.get();
  if (engines.size() == maxEngines)
    engines.clear();
  OwningOpRef<ModuleOp> module =
      buildStep(model->getParentOfType<ModuleOp>(),
                {.inputs = group.shapes,
                 .batch = share,
                 .labels = data.getLabels(),
                 .labelsPerSample = data.getLabelsPerSample(),
                 .parameters = parameters,
                 .trained = trained});
  if (!module)
    return nullptr;
  unsigned threads =
      options.threads ? options.threads : ranks.getDefaultThreads();
  return (engines[&group] = Engine::create(*module, {.threads = threads}))
      .get();
}

/// A share that is short, or empty, is filled up with a sample of the batch.
/// That changes no extreme, and its weight of 0 keeps it out of the gradients.
Error Replica::readShare(const Dataset::Batch &batch, const Engine &engine,
                         int64_t share) {
  Tensor &weights = arguments.back() = Tensor(ElementType::F32, share);
  std::vector<int64_t> samples(share, batch.samples.front());
  size_t next = ranks.getRank() * share;
  for (auto [sample, weight] : llvm::zip(samples, weights.getValues<float>())) {
    if (next >= batch.samples.size())
      break;
    sample = batch.samples[next++];
    weight = 1.0F / batch.samples.size();
  }
  MutableArrayRef<Tensor> inputs(arguments.data(), state.data());
  for (auto [input, port] : llvm::zip(inputs, engine.getSignature().inputs))
    if (input.getType() != port.type ||
        input.getShape() != ArrayRef(port.shape))
      input = Tensor(port.type, port.shape);
  return data.read(samples, inputs);
}

LogicalResult Replica::run(Engine &engine) {
  // After a failure, every later call of the ranks fails too.
  RunHooks hooks;
  hooks.allReduce = [&](Combiner combiner, MutableArrayRef<float> values) {
    llvm::consumeError(ranks.reduce(
        std::span(values.data(), values.size()),
        combiner == Combiner::Min ? Reduction::Min : Reduction::Max));
  };
  return engine.run(arguments, results, hooks);
}

FailureOr<float> Replica::step(const Dataset::Batch &batch,
                               float learningRate) {
  int64_t share = llvm::divideCeil(
      std::min(*options.batchSize, std::ssize(batch.group->samples)),
      ranks.getSize());
  Engine *engine = getEngine(*batch.group, share);
  if (!engine || failed(check(readShare(batch, *engine, share))) ||
      failed(check(observers->replicateFlags(ranks))) || failed(run(*engine)))
    return failure();

  double loss = 0;
  for (auto [own, weight] : llvm::zip(results.front().getValues<float>(),
                                      arguments.back().getValues<float>()))
    loss += static_cast<double>(own) * weight;
  auto next = gradients.begin();
  for (const Tensor &part : observers->update(ArrayRef(results).drop_front()))
    next = llvm::copy(part.getValues<float>(), next);
  if (failed(check(ranks.reduce(std::span(&loss, 1), Reduction::Sum))) ||
      failed(check(reducer->sum(gradients))))
    return failure();

  int64_t step = ++steps.getValues<int64_t>()[0];
  size_t first = 0;
  for (auto [number, gain] : llvm::zip(trained, gains)) {
    optimizer->setRate(step, learningRate * gain);
    optimizer->update(state[number].getValues<float>(), first, gradients,
                      engine->getThreadPool());
    first += state[number].size();
  }
  return static_cast<float>(loss);
}

bool Replica::isFinite() const {
  auto isFinite = [](const Tensor &tensor) {
    return llvm::all_of(tensor.getValues<float>(),
                        [](float value) { return std::isfinite(value); });
  };
  return isFinite(optimizer->means) && isFinite(optimizer->squares) &&
         llvm::all_of(trained,
                      [&](unsigned number) { return isFinite(state[number]); });
}

void Replica::writeToModel() {
  observers->writeRanges();
  for (auto [parameter, contents] : llvm::zip(parameters, state)) {
    IRRewriter rewriter(parameter.getDefiningOp());
    rewriter.replaceOp(parameter.getDefiningOp(),
                       createConstant(rewriter, parameter.getLoc(), contents));
  }
}

//===----------------------------------------------------------------------===//
// Checkpoints
//===----------------------------------------------------------------------===//

void Replica::describeCheckpoint() {
  std::string grids = observers->describeGrids();
  uint64_t modelHash = extendHash(0, {grids.data(), grids.size()});
  for (const Tensor &parameter : state.take_front(parameters.size()))
    modelHash = extendHash(modelHash, parameter.getBytes());
  if (usesFirstDefaults(model))
    checkpoint.version = 1;
  checkpoint.settings = {
      {"model", modelHash},
      {"data", data.getHash()},
      {"batch_size", static_cast<uint64_t>(*options.batchSize)},
      {"seed", options.seed},
      {"optimizer", static_cast<uint64_t>(options.optimizer)}};
  checkpoint.arrays = {{"step", &steps},
                       {"means", &optimizer->means},
                       {"squares", &optimizer->squares},
                       {"residuals", &residuals}};
  for (auto [number, tensor] : llvm::enumerate(state))
    checkpoint.arrays.push_back(
        {number < parameters.size()
             ? "parameter" + std::to_string(number)
             : observers->getName(number - parameters.size()),
         &tensor});
}

Error Replica::save(StringRef path) {
  llvm::Expected<std::vector<float>> kept = reducer->saveResiduals();
  if (!kept)
    return kept.takeError();
  if (!ranks.isRoot())
    return Error::success();
  residuals = Tensor(ElementType::F32, std::ssize(*kept));
  llvm::copy(*kept, residuals.getValues<float>().begin());
  Error error = checkpoint.write(path);
  residuals = {};
  return error;
}

Error Replica::load(StringRef path) {
  if (ranks.isRoot()) {
    if (Error error = checkWritable(path))
      return error;
    if (llvm::sys::fs::exists(path))
      if (Error error = checkpoint.read(path))
        return error;
    if (getStep() < 0)
      return makeError("the checkpoint '{0}' has a negative step", path);
  }
  for (const Checkpoint::Array &array : checkpoint.arrays) {
    Tensor &tensor = *array.tensor;
    int64_t size = tensor.size();
    if (Error error = ranks.broadcast(std::span(&size, 1)))
      return error;
    if (size != tensor.size())
      tensor = Tensor(tensor.getType(), size);
    MutableArrayRef<char> bytes = tensor.getBytes();
    if (Error error = ranks.broadcast(std::span(bytes.data(), bytes.size())))
      return error;
  }
  Tensor kept = std::exchange(residuals, {});
  return reducer->restoreResiduals(
      {kept.getValues<float>().data(), kept.getValues<float>().size()});
}

} // namespace qopt
