#include "Compile/Emit/Builder/Magnitudes.h"

#include "IR/Dialect/Constants.h"

#include <cmath>

using namespace mlir;

namespace qopt::codegen {

static constexpr double unbounded = INFINITY;

static double boundConstant(Value constant) {
  // Larger ones are no scales or biases, and would take long to read.
  constexpr int64_t maxElements = 1 << 16;
  auto type = dyn_cast<RankedTensorType>(constant.getType());
  if (!isConstant(constant) || (type && type.getNumElements() > maxElements))
    return unbounded;
  Tensor storage;
  double largest = 0;
  for (float value : viewFloats(constant, storage))
    largest = std::isnan(value) ? unbounded
                                : std::max<double>(largest, std::abs(value));
  return largest;
}

static double bound(Value element, int depth) {
  constexpr int maxDepth = 8;
  if (!element.getType().isF32())
    return std::ldexp(1, 8 * getByteWidth(*getStorage(element.getType())) -
                             element.getType().isSignlessInteger());
  if (auto argument = dyn_cast<BlockArgument>(element)) {
    auto op = cast<TailOpInterface>(argument.getOwner()->getParentOp());
    int64_t number =
        int64_t{argument.getArgNumber()} - (op.getAccumulatorType() != nullptr);
    return number < 0 ? unbounded : boundConstant(op.getTailOperands()[number]);
  }
  auto op = element.getDefiningOp<ElementwiseOp>();
  if (!op || depth == maxDepth)
    return boundConstant(element);
  auto of = [&](size_t operand) {
    return bound(op.getInputs()[operand], depth + 1);
  };
  double found = unbounded;
  switch (op.getFunction()) {
    using enum Function;
  case Cast:
  case Decode:
  case Relu:
  case Neg:
    found = of(0);
    break;
  case Add:
  case Sub:
    found = of(0) + of(1);
    break;
  case Mul:
    found = of(0) * of(1);
    break;
  case Fma:
    found = of(0) * of(1) + of(2);
    break;
  case Clamp:
    found = std::max({of(0), of(1), of(2)});
    break;
  case Sigmoid:
    found = of(0) < unbounded ? 1 : unbounded;
    break;
  default:
    break;
  }
  // This is also what 0 times an unbounded value gives.
  return found < 0x1p120 ? found : unbounded;
}

double boundMagnitude(Value element) { return bound(element, 0); }

} // namespace qopt::codegen
