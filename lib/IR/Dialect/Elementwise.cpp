#include "IR/Dialect/Elementwise.h"

#include "Base/Numerics/Elementary.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Shapes.h"

#include <cmath>

using namespace mlir;

namespace qopt {

namespace {

enum class Domain { Numbers, Floats, Integers, Comparable, Bools, Other };

struct Arguments {
  size_t arity;
  Domain domain;
};

} // namespace

static Arguments getArguments(Function function) {
  using enum Function;
  switch (function) {
  case Neg:
  case Abs:
  case Relu:
    return {1, Domain::Numbers};
  case Add:
  case Sub:
  case Mul:
  case Div:
  case Min:
  case Max:
    return {2, Domain::Numbers};
  case Clamp:
    return {3, Domain::Numbers};
  case Sqrt:
  case Exp:
  case Log:
  case Erf:
  case Tanh:
  case Sigmoid:
  case Sin:
  case Cos:
  case Floor:
  case Ceil:
  case Round:
    return {1, Domain::Floats};
  case Pow:
    return {2, Domain::Floats};
  case Fma:
  case BatchNorm:
    return {3, Domain::Floats};
  case Equal:
  case Less:
  case LessEqual:
    return {2, Domain::Comparable};
  case Not:
    return {1, Domain::Bools};
  case And:
  case Or:
    return {2, Domain::Bools};
  case BitAnd:
  case BitOr:
  case BitXor:
  case ShiftLeft:
  case ShiftRight:
    return {2, Domain::Integers};
  case Cast:
  case Encode:
  case Decode:
    return {1, Domain::Other};
  case Select:
    return {3, Domain::Other};
  }
  llvm_unreachable("unknown function");
}

Type inferElementType(Function function, ValueRange operands) {
  Builder builder(operands.front().getContext());
  if (function == Function::Cast || function == Function::Encode)
    return {};
  if (function == Function::Decode)
    return builder.getF32Type();
  if (getArguments(function).domain == Domain::Comparable)
    return builder.getI1Type();
  return getElementType(operands.back());
}

std::optional<Range> getBounds(Function function) {
  if (function == Function::Sigmoid)
    return Range{0, 1};
  if (function == Function::Tanh)
    return Range{-1, 1};
  return std::nullopt;
}

static bool acceptsTypes(ElementwiseOp op) {
  auto types = llvm::map_to_vector(op.getInputs(), getElementType);
  Type result = getElementType(op.getResult());
  Type inferred = inferElementType(op.getFunction(), op.getInputs());
  if (inferred && inferred != result)
    return false;

  switch (op.getFunction()) {
  case Function::Cast:
    return types[0].isIntOrFloat() && result.isIntOrFloat();
  case Function::Encode:
    return types[0].isF32() && isPerTensorCode(result);
  case Function::Decode:
    return isa<quant::UniformQuantizedType>(types[0]);
  case Function::Select:
    return types[0].isInteger(1) && types[1] == types[2] &&
           result.isIntOrFloat();
  default:
    break;
  }
  if (!llvm::all_equal(types) || !types[0].isIntOrFloat())
    return false;
  Domain domain = getArguments(op.getFunction()).domain;
  if (domain == Domain::Floats)
    return types[0].isF32();
  if (domain == Domain::Integers && types[0].isF32())
    return false;
  return domain == Domain::Comparable ||
         types[0].isInteger(1) == (domain == Domain::Bools);
}

LogicalResult ElementwiseOp::inferSizes(SizeRule &rule,
                                        SmallVectorImpl<Extent> &shape) {
  size_t arity = getArguments(getFunction()).arity;
  if (getInputs().size() != arity)
    return emitOpError("(C1) needs ")
           << arity << " operands for " << stringifyFunction(getFunction());
  bool onTensors = isa<TensorType>(getType());
  for (Type type : getOperandTypes())
    if (isa<TensorType>(type) != onTensors)
      return emitOpError("(C3) mixes tensors and scalars");
  if (!onTensors)
    return success();
  return broadcastOperands(rule, *this, getInputs(), "(C3)", shape);
}

LogicalResult ElementwiseOp::verify() {
  if (acceptsTypes(*this))
    return success();
  return emitOpError("(C2) cannot apply ")
         << stringifyFunction(getFunction()) << " to "
         << llvm::map_to_vector(getInputs(), getElementType) << " for "
         << getElementType(getResult());
}

float applyToFloats(Function function, ArrayRef<float> operands) {
  float x = operands[0];
  float y = operands.size() > 1 ? operands[1] : 0;
  float z = operands.size() > 2 ? operands[2] : 0;
  using enum Function;
  switch (function) {
  case Add:
    return x + y;
  case Sub:
    return x - y;
  case Mul:
    return x * y;
  case Div:
    return x / y;
  case Pow:
    return elementary::pow(x, y);
  case Min:
    return y < x || std::isnan(y) ? y : x;
  case Max:
    return y > x || std::isnan(y) ? y : x;
  case Fma:
  case BatchNorm:
    return std::fma(x, y, z);
  case Neg:
    return -x;
  case Abs:
    return std::fabs(x);
  case Sqrt:
    return std::sqrt(x);
  case Exp:
    return elementary::exp(x);
  case Log:
    return elementary::log(x);
  case Erf:
    return elementary::erf(x);
  case Tanh:
    return elementary::tanh(x);
  case Sigmoid:
    return 1 / (1 + elementary::exp(-x));
  case Sin:
    return elementary::sin(x);
  case Cos:
    return elementary::cos(x);
  case Floor:
    return std::floor(x);
  case Ceil:
    return std::ceil(x);
  case Round:
    return std::nearbyint(x);
  case Relu:
    return x < 0 ? 0 : x;
  case Clamp: {
    float raised = x < y ? y : x;
    return raised > z ? z : raised;
  }
  case Equal:
    return x == y;
  case Less:
    return x < y;
  case LessEqual:
    return x <= y;
  case And:
    return x != 0 && y != 0;
  case Or:
    return x != 0 || y != 0;
  case Not:
    return x == 0;
  case Select:
    return x != 0 ? y : z;
  case Cast:
  case Encode:
  case Decode:
  case BitAnd:
  case BitOr:
  case BitXor:
  case ShiftLeft:
  case ShiftRight:
    break;
  }
  llvm_unreachable("the function depends on its types");
}

} // namespace qopt
