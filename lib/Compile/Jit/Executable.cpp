#include "Compile/Jit/Engine.h"
#include "qopt/Execution.h"

using namespace mlir;

namespace qopt {

struct Executable::Impl {
  std::unique_ptr<Runner> runner;
};

Executable::Executable(std::unique_ptr<Impl> impl) : impl(std::move(impl)) {}
Executable::Executable(Executable &&) noexcept = default;
Executable &Executable::operator=(Executable &&) noexcept = default;
Executable::~Executable() = default;

FailureOr<Executable> Executable::create(ModuleOp module,
                                         const ExecutableOptions &options) {
  std::unique_ptr<Runner> runner = Engine::create(module, options);
  if (!runner)
    return failure();
  return Executable(std::make_unique<Impl>(Impl{std::move(runner)}));
}

ArrayRef<Port> Executable::getInputs() const {
  return impl->runner->getSignature().inputs;
}

ArrayRef<Port> Executable::getOutputs() const {
  return impl->runner->getSignature().outputs;
}

LogicalResult Executable::run(ArrayRef<Tensor> inputs,
                              std::vector<Tensor> &outputs) {
  return impl->runner->run(inputs, outputs);
}

} // namespace qopt
