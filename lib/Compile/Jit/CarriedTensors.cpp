#include "Compile/Jit/CarriedTensors.h"

#include "Base/Support/Error.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

CarriedTensors::CarriedTensors(StatePorts list, func::FuncOp function)
    : states(std::move(list)) {
  for (const StatePort &state : states) {
    Value input = function.getArgument(state.input);
    ports.push_back({"", *getStorage(input.getType()), Shape(getShape(input))});
  }
}

std::vector<Tensor> CarriedTensors::complete(ArrayRef<Tensor> given) const {
  auto getStart = [&](runtime::Formula start) {
    return start.kind == runtime::Formula::Kind::Input
               ? given[start.lhs].getShape()[start.rhs]
               : start.lhs;
  };
  std::vector<Tensor> inputs = given.vec();
  for (auto [number, state, port] : llvm::enumerate(states, ports))
    inputs.insert(
        inputs.begin() + state.input,
        tensors.empty()
            ? Tensor(port.type, llvm::map_to_vector(state.start, getStart))
            : tensors[number]);
  return inputs;
}

llvm::Error CarriedTensors::advance(ArrayRef<Tensor> outputs) {
  for (auto [state, port] : llvm::zip_equal(states, ports))
    if (!llvm::equal(outputs[state.output].getShape(), port.shape, mayEqual))
      return makeError("a carried output does not have the shape of its input");
  tensors.clear();
  for (const StatePort &state : states)
    tensors.push_back(outputs[state.output]);
  return llvm::Error::success();
}

} // namespace qopt
