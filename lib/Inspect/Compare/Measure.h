// Runs models on evaluation data: for their outputs, and for their time.

#ifndef QOPT_INSPECT_COMPARE_MEASURE_H
#define QOPT_INSPECT_COMPARE_MEASURE_H

#include "Compile/Jit/Stream.h"
#include "Inspect/Compare/Score.h"

namespace qopt {

struct EvaluationOptions {
  std::string data;
  PhotoOptions photos;
  /// Empty for none, or for those of class subfolders.
  std::string labels;
  ExecutableOptions engine;
  /// The float model's runs give these to both models.
  StatePorts states;
};

/// How much of the data is kept in memory.
struct Room {
  size_t bytes = 0;
  /// So many are kept however large they are.
  size_t minSamples = 2;
};

/// Runs the float model on all the data, and shows each run to `visit`. Returns
/// as many of them as there is room for, evenly spaced.
mlir::FailureOr<std::vector<Sample>> collectSamples(
    mlir::MLIRContext *context, Engine &floatEngine,
    const EvaluationOptions &options, Room room,
    llvm::function_ref<mlir::LogicalResult(Sample &)> visit = nullptr);

/// Runs `sample` through a model that should give its expected outputs.
mlir::LogicalResult addToScore(
    mlir::MLIRContext *context, Engine &engine, Sample &sample, Score &score,
    llvm::function_ref<void(llvm::ArrayRef<Tensor>)> watchOutputs = nullptr);

struct KernelTime {
  /// The source name; empty for a conversion of an input or output.
  std::string name;
  std::string kernel;
  double milliseconds = 0;
};

/// The least time of each launch over several runs, since a disturbance only
/// ever adds time.
mlir::FailureOr<std::vector<KernelTime>> timeKernels(Engine &engine,
                                                     const Sample &sample);

double sumMilliseconds(llvm::ArrayRef<KernelTime> kernels);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_MEASURE_H
