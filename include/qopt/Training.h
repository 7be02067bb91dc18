// Quantization-aware training. docs/guides/training.md describes it.

#ifndef QOPT_TRAINING_H
#define QOPT_TRAINING_H

#include "qopt/Numerics/FakeQuantize.h"

#include "mlir/IR/BuiltinOps.h"

#include <functional>
#include <map>

namespace qopt {

/// The observers of a model that is in training. A flag is data, so setting it
/// compiles nothing. Before each step, all ranks take the flags of rank 0.
class Observers {
public:
  virtual ~Observers() = default;

  /// `name` is a glob on an observer's symbol, or on the source name of an op
  /// whose result or weight it observes. Returns how many observers matched.
  virtual size_t setObserverEnabled(bool enabled,
                                    llvm::StringRef name = "*") = 0;
  virtual size_t setFakeQuantEnabled(bool enabled,
                                     llvm::StringRef name = "*") = 0;

  /// By symbol.
  virtual std::map<std::string, ObserverBuffers> getBuffers() const = 0;
};

struct TrainProgress {
  int rank = 0;
  /// The steps done so far, those of a checkpoint included.
  int64_t step = 0;
  int64_t steps = 0;
  /// The mean over the samples of the step just done, on all ranks.
  std::optional<float> loss;
  /// The bytes of gradients that this rank has sent.
  uint64_t bytesSent = 0;
};

enum class OptimizerKind { Adam, Sgd };

struct TrainOptions {
  std::string data;
  /// Without labels, the model learns to give the float model's outputs.
  std::string labels;
  /// Only its schedule is read.
  std::string recipe;

  /// By default, three passes over the data and at most 2,000.
  std::optional<int64_t> steps;
  /// The samples of a step, over all ranks. By default, enough for 32 rows.
  std::optional<int64_t> batchSize;
  uint64_t seed = 0;

  OptimizerKind optimizer = OptimizerKind::Adam;
  /// That of the first step; it falls linearly. By default it is 0.001 for SGD,
  /// and for Adam a small share of the median scale of the weights.
  std::optional<float> learningRate;
  float momentum = 0.9F;

  /// If this file exists, training resumes from it.
  std::string checkpoint;
  int64_t checkpointInterval = 100;

  std::string gradientCodec = "fp32";
  /// 0 for one on each of the rank's cores.
  unsigned threads = 0;

  /// Called on every rank, before the first step and after each one.
  std::function<void(const TrainProgress &, Observers &)> onProgress;
};

/// Trains the weights and ranges of a model that `--qopt-insert-fake-quant` has
/// rewritten, and leaves it ready for `--qopt-convert`. Under mpirun all ranks
/// call this: once, unless the program calls `MPI_Init` and `MPI_Finalize`.
mlir::LogicalResult train(mlir::ModuleOp module, const TrainOptions &options);

} // namespace qopt

#endif // QOPT_TRAINING_H
