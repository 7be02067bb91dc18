#include "Inspect/Compare/Measure.h"

#include "Base/Data/Labels.h"
#include "Base/Support/Error.h"
#include "Compile/Jit/Progress.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Shapes.h"

#include <chrono>
#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

/// Keeps every n-th sample, and doubles n whenever they take too much memory.
class SampleKeeper {
public:
  explicit SampleKeeper(Room room) : room(room) {}

  void offer(Sample sample) {
    if (offered++ % stride != 0)
      return;
    bytes += sample.countBytes();
    kept.push_back(std::move(sample));
    if (bytes <= room.bytes || kept.size() <= room.minSamples)
      return;
    stride *= 2;
    std::vector<Sample> all = std::exchange(kept, {});
    bytes = 0;
    for (size_t number = 0; number < all.size(); number += 2)
      bytes += kept.emplace_back(std::move(all[number])).countBytes();
  }

  std::vector<Sample> take() { return std::move(kept); }

private:
  Room room;
  std::vector<Sample> kept;
  size_t offered = 0, stride = 1, bytes = 0;
};

/// Hands out the labels, run by run.
class LabelQueue {
public:
  LabelQueue(std::vector<int64_t> labels, bool areAskedFor, int64_t runs)
      : labels(std::move(labels)), areAskedFor(areAskedFor), runsLeft(runs) {}

  llvm::Error label(Sample &sample) {
    if (labels.empty())
      return llvm::Error::success();
    llvm::Error error = takeNext(sample);
    // Subfolders need not be classes, nor the model a classifier.
    if (error && !areAskedFor && used == 0) {
      whyIgnored = llvm::toString(std::move(error));
      labels.clear();
      return llvm::Error::success();
    }
    return error;
  }

  std::string whyIgnored;

private:
  llvm::Error takeNext(Sample &sample) {
    ClassScores scores(sample.expected);
    if (scores.classes == 0)
      return makeError("labels need an output with a score for each class");
    if (int64_t top = used == 0 ? *llvm::max_element(labels) : 0;
        top >= scores.classes)
      return makeError("found the label {0}, but the model has {1} classes",
                       top, scores.classes);
    int64_t rows = scores.getRows(), left = std::ssize(labels) - used - rows;
    if (--runsLeft == 0 ? left != 0 : left < runsLeft)
      return makeError("found {0} labels, but the data has {1} samples",
                       labels.size(), used + rows * (runsLeft + 1));
    sample.labels = ArrayRef(labels).slice(used, rows).vec();
    used += rows;
    return llvm::Error::success();
  }

  std::vector<int64_t> labels;
  bool areAskedFor;
  int64_t runsLeft;
  int64_t used = 0;
};

/// Any model would score as exact on such a run.
bool isAllNan(ArrayRef<Tensor> outputs) {
  bool hasNan = false;
  for (const Tensor &output : outputs)
    if (output.getType() == ElementType::F32)
      for (float value : output.getValues<float>()) {
        if (!std::isnan(value))
          return false;
        hasNan = true;
      }
  return hasNan;
}

} // namespace

FailureOr<std::vector<Sample>>
collectSamples(MLIRContext *context, Engine &floatEngine,
               const EvaluationOptions &options, Room room,
               function_ref<LogicalResult(Sample &)> visit) {
  Location nowhere = UnknownLoc::get(context);
  auto fails = [&](llvm::Error error) {
    return failed(report(nowhere, std::move(error)));
  };
  if (llvm::none_of(floatEngine.getSignature().outputs, [](const Port &port) {
        return port.type == ElementType::F32;
      }))
    return emitError(nowhere, "the model has no float output to compare");
  Stream stream(floatEngine, options.states);
  std::unique_ptr<SampleReader> reader =
      stream.openSamples(options.data, options.photos);
  std::vector<int64_t> labels;
  if (!reader || fails(reader->checkNotEmpty()) ||
      fails(readLabels(options.labels, *reader).moveInto(labels)))
    return failure();

  LabelQueue queue(std::move(labels), !options.labels.empty(),
                   reader->getRunCount());
  SampleKeeper keeper(room);
  int64_t leftOut = 0;
  auto runNext = [&](int64_t) {
    Sample sample;
    if (fails(reader->next().moveInto(sample.inputs)) ||
        failed(stream.run(sample.inputs, sample.expected)) ||
        fails(queue.label(sample)))
      return failure();
    if (isAllNan(sample.expected)) {
      ++leftOut;
      return success();
    }
    if (visit && failed(visit(sample)))
      return failure();
    keeper.offer(std::move(sample));
    return success();
  };
  if (failed(
          runWithProgress(context, "running", reader->getRunCount(), runNext)))
    return failure();
  if (leftOut == reader->getRunCount())
    return emitError(nowhere, "the float model gives only NaN on '")
           << options.data << "'; check the data for NaN and infinities";
  if (leftOut > 0)
    emitWarning(nowhere, "left out ")
        << leftOut << " of " << reader->getRunCount()
        << " runs, on which the float model gives only NaN";
  if (!queue.whyIgnored.empty())
    emitWarning(nowhere, "the subfolders are not used as classes: ")
        << queue.whyIgnored;
  return keeper.take();
}

LogicalResult addToScore(MLIRContext *context, Engine &engine, Sample &sample,
                         Score &score,
                         function_ref<void(ArrayRef<Tensor>)> watchOutputs) {
  std::vector<Tensor> found;
  if (failed(engine.run(sample.inputs, found)))
    return failure();
  Location nowhere = UnknownLoc::get(context);
  if (found.size() != sample.expected.size())
    return emitError(nowhere, "the quantized model has ")
           << found.size() << " outputs, and the float one "
           << sample.expected.size();
  for (auto [port, is, was] :
       llvm::zip(engine.getSignature().outputs, found, sample.expected))
    if (is.getType() != was.getType() ||
        !llvm::equal(was.getShape(), port.shape, mayEqual))
      return emitError(nowhere, "the output '")
             << port.name << "' is " << getName(is.getType()) << " "
             << formatShape(is.getShape()) << " in the quantized model, and "
             << getName(was.getType()) << " " << formatShape(was.getShape())
             << " in the float one";
  conformShapes(found, sample.expected);
  score.add(sample, found);
  if (watchOutputs)
    watchOutputs(found);
  return success();
}

FailureOr<std::vector<KernelTime>> timeKernels(Engine &engine,
                                               const Sample &sample) {
  using Clock = std::chrono::steady_clock;
  constexpr int minRuns = 6, maxRuns = 200;
  constexpr std::chrono::milliseconds duration(250);
  std::vector<KernelTime> kernels;
  size_t next = 0;
  RunHooks hooks;
  hooks.profile = [&](LaunchOp launch, double seconds) {
    if (next == kernels.size())
      kernels.push_back({getSourceName(launch).str(),
                         launch.getKernel().getLeafReference().str(),
                         1e3 * seconds});
    double &least = kernels[next++].milliseconds;
    least = std::min(least, 1e3 * seconds);
  };
  std::vector<Tensor> outputs;
  Clock::time_point end = Clock::now() + duration;
  for (int run = 0; run < (Clock::now() < end ? maxRuns : minRuns); ++run) {
    next = 0;
    if (failed(engine.run(sample.inputs, outputs, hooks)))
      return failure();
  }
  return kernels;
}

double sumMilliseconds(ArrayRef<KernelTime> kernels) {
  double total = 0;
  for (const KernelTime &kernel : kernels)
    total += kernel.milliseconds;
  return total;
}

} // namespace qopt
