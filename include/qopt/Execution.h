// Runs a model inside this process.

#ifndef QOPT_EXECUTION_H
#define QOPT_EXECUTION_H

#include "qopt/Support/Tensor.h"

#include "mlir/IR/BuiltinOps.h"

#include <memory>

namespace qopt {

struct ExecutableOptions {
  /// Empty for the target that the model was fused for, or else this machine's.
  std::string target;
  /// 0 for one on each core.
  unsigned threads = 0;
  /// Uses the scalar interpreter, which is slow and gives the same bytes.
  bool reference = false;
};

/// A float or quantized model. It is compiled for the first shapes of inputs
/// that it meets and, if others follow, once more for any size. It serves one
/// thread at a time, reports errors as diagnostics of the module's context,
/// and must not outlive that context.
class Executable {
public:
  /// Works on a copy of `module`.
  static mlir::FailureOr<Executable>
  create(mlir::ModuleOp module, const ExecutableOptions &options = {});

  Executable(Executable &&) noexcept;
  Executable &operator=(Executable &&) noexcept;
  ~Executable();

  llvm::ArrayRef<Port> getInputs() const;
  llvm::ArrayRef<Port> getOutputs() const;

  /// Reuses those of `outputs` that already have the right type and shape.
  mlir::LogicalResult run(llvm::ArrayRef<Tensor> inputs,
                          std::vector<Tensor> &outputs);

private:
  struct Impl;
  explicit Executable(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl;
};

} // namespace qopt

#endif // QOPT_EXECUTION_H
