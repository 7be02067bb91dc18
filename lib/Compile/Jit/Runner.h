// What a compiled library has in common with a model that is compiled when it
// runs.

#ifndef QOPT_COMPILE_JIT_RUNNER_H
#define QOPT_COMPILE_JIT_RUNNER_H

#include "Base/Data/SampleReader.h"
#include "Base/Target/Target.h"
#include "IR/Dialect/Entry.h"
#include "qopt/Dialect/Qopt.h"

namespace qopt {

/// What a caller may watch during a run. A library calls none of them.
struct RunHooks {
  /// Called with the tensor of each `qopt.observe`.
  std::function<void(ObserveOp, llvm::ArrayRef<float>,
                     llvm::ArrayRef<int64_t> shape)>
      observe;
  /// Called after each launch, which then has static shapes unless they depend
  /// on data.
  std::function<void(LaunchOp, double seconds)> profile;
  /// Combines the result of each `qopt.all_reduce` with the other ranks'.
  std::function<void(Combiner, llvm::MutableArrayRef<float>)> allReduce;
};

class Runner {
public:
  virtual ~Runner() = default;

  const Signature &getSignature() const { return signature; }
  const Target &getTarget() const { return *target; }
  virtual int getThreadCount() const = 0;
  /// For a library, how long it took from `dlopen` to a usable context.
  virtual std::optional<double> getReadySeconds() const { return {}; }

  virtual bool hasStates() const = 0;
  /// Returns what the model carries from run to run to its start.
  virtual void resetStates() = 0;

  /// Opens data for the model's inputs. Null after an error.
  std::unique_ptr<SampleReader>
  openSamples(llvm::StringRef path, const PhotoOptions &photos = {}) const;

  /// Reports why `samples` did not open, or what they have to note.
  std::unique_ptr<SampleReader>
  takeSamples(llvm::Expected<std::unique_ptr<SampleReader>> samples) const;

  /// Reuses those of `outputs` that already have the right type and shape.
  mlir::LogicalResult run(llvm::ArrayRef<Tensor> inputs,
                          std::vector<Tensor> &outputs,
                          const RunHooks &hooks = {});

  /// Runs each of the samples, and hands `consume` their outputs.
  mlir::LogicalResult
  runAll(SampleReader &samples, llvm::StringRef activity,
         llvm::function_ref<llvm::Error(llvm::ArrayRef<Tensor>)> consume,
         const RunHooks &hooks = {});

protected:
  explicit Runner(mlir::MLIRContext *context) : context(context) {}

  /// The inputs fit the signature.
  virtual mlir::LogicalResult execute(llvm::ArrayRef<Tensor> inputs,
                                      std::vector<Tensor> &outputs,
                                      const RunHooks &hooks) = 0;
  virtual bool hasIndependentRows() const = 0;

  /// Reports `error`, if it is one.
  mlir::LogicalResult check(llvm::Error error) const;

  mlir::MLIRContext *context;
  Signature signature;
  const Target *target = nullptr;
};

/// Where the runtime finds the inputs of a run, and puts its outputs.
struct RunAddresses {
  explicit RunAddresses(llvm::ArrayRef<Tensor> tensors);
  /// Makes `tensor` the next output, replacing it unless it fits.
  void addOutput(Tensor &tensor, ElementType type,
                 llvm::ArrayRef<int64_t> shape);

  llvm::SmallVector<const void *> inputs;
  llvm::SmallVector<void *> outputs;
};

Tensor copyTensor(ElementType type, llvm::ArrayRef<int64_t> shape,
                  const void *elements);

} // namespace qopt

#endif // QOPT_COMPILE_JIT_RUNNER_H
