// State that is kept outside a model, which takes and gives it as any tensor.

#ifndef QOPT_COMPILE_JIT_CARRIEDTENSORS_H
#define QOPT_COMPILE_JIT_CARRIEDTENSORS_H

#include "IR/Dialect/State.h"

#include "llvm/Support/Error.h"

namespace qopt {

class CarriedTensors {
public:
  CarriedTensors(StatePorts states, mlir::func::FuncOp function);

  bool empty() const { return states.empty(); }
  /// All the model's inputs, from those that are no state.
  std::vector<Tensor> complete(llvm::ArrayRef<Tensor> given) const;
  /// Takes the next states from all the model's outputs.
  llvm::Error advance(llvm::ArrayRef<Tensor> outputs);
  void reset() { tensors.clear(); }
  bool isAtStart() const { return tensors.empty(); }

private:
  /// In the order of their inputs.
  StatePorts states;
  std::vector<Port> ports;
  /// None before the first run.
  std::vector<Tensor> tensors;
};

} // namespace qopt

#endif // QOPT_COMPILE_JIT_CARRIEDTENSORS_H
