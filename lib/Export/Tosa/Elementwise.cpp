#include "Export/Tosa/Lowering.h"

#include "IR/Analysis/Activations.h"
#include "IR/Dialect/Constants.h"
#include "Import/Prepare/Patterns.h"

using namespace mlir;

namespace qopt::tosa_export {

using enum Function;

bool hasArithmetic(Function function) {
  return llvm::is_contained({Add,       Sub, Mul, Div,  Min,    Max,   Fma,
                             BatchNorm, Neg, Abs, Relu, Clamp,  Equal, Less,
                             LessEqual, And, Or,  Not,  Select, Cast},
                            function);
}

/// For 32-bit integers of one scale, or booleans. Null for another function.
static Value apply(TosaBuilder &b, Function function, ArrayRef<Value> x) {
  Type truth = b.getI1Type();
  switch (function) {
  case Add:
    return b.map<tosa::AddOp>(x);
  case Sub:
    return b.map<tosa::SubOp>(x);
  case Mul:
    return b.multiply(x[0], x[1]);
  case Div:
    return b.map<tosa::IntDivOp>(x);
  case Min:
    return b.map<tosa::MinimumOp>(x);
  case Max:
    return b.map<tosa::MaximumOp>(x);
  case Neg:
    return b.map<tosa::SubOp>({b.number(0), x[0]});
  case Abs:
    return b.map<tosa::AbsOp>(x);
  case Relu:
    return apply(b, Max, {x[0], b.number(0)});
  case Clamp:
    return apply(b, Min, {apply(b, Max, x.take_front(2)), x[2]});
  case Equal:
    return b.map<tosa::EqualOp>(x, truth);
  case Less:
    return b.map<tosa::GreaterOp>({x[1], x[0]}, truth);
  case LessEqual:
    return b.map<tosa::GreaterEqualOp>({x[1], x[0]}, truth);
  case And:
    return b.map<tosa::LogicalAndOp>(x);
  case Or:
    return b.map<tosa::LogicalOrOp>(x);
  case Not:
    return b.map<tosa::LogicalNotOp>(x);
  case Select:
    return b.map<tosa::SelectOp>(x);
  default:
    return {};
  }
}

/// Applies the op with all of its floats in one scale, which the result has
/// too.
static Fixed applyInOneScale(Lowering &lowering, ElementwiseOp op) {
  double bound = 0;
  for (Value operand : llvm::make_filter_range(op.getInputs(), isFloatTensor))
    bound = std::max(bound, lowering.getFixed(operand).bound);
  Coding common = fit32Bits(bound);
  auto operands = llvm::map_to_vector(op.getInputs(), [&](Value x) {
    return isFloatTensor(x) ? encode(lowering.b, lowering.getFixed(x), common)
                            : lowering.getPlain(x);
  });
  Value result = op.getFunction() == Cast
                     ? lowering.b.cast(operands[0], 1)
                     : apply(lowering.b, op.getFunction(), operands);
  return Fixed::of(lowering.b.reshape(result, getShape(op)), common.scale,
                   bound);
}

Value mapPlain(Lowering &lowering, ElementwiseOp op) {
  TosaBuilder &b = lowering.b;
  Function function = op.getFunction();
  unsigned bits = getPlainBits(op);
  if (isFloatTensor(op.getInputs().back()))
    return bits == 1 ? applyInOneScale(lowering, op).parts[0] : Value();
  auto operands = llvm::map_to_vector(op.getInputs(), [&](Value operand) {
    Value x = lowering.getPlain(operand);
    return getBits(x) > 1 || function == Equal ? b.cast(x, 32) : x;
  });
  Value result = function == Cast ? operands[0] : apply(b, function, operands);
  return result ? b.reshape(b.cast(result, bits), getShape(op)) : Value();
}

static Fixed lowerProduct(Lowering &lowering, ElementwiseOp op) {
  Value x = op.getInputs()[0], y = op.getInputs()[1];
  bool divides = op.getFunction() == Div;
  if (isConstant(x) && !divides)
    std::swap(x, y);
  if (!isConstant(y))
    return (divides ? divide : multiply)(lowering.b, lowering.getNarrow(x, op),
                                         lowering.getNarrow(y, op));
  Tensor factors = readConstant(y);
  for (float &factor : factors.getValues<float>())
    factor = divides ? 1 / factor : factor;
  if (variesOnlyByChannel(factors.getShape()) && getShape(x) == getShape(op))
    return scale(lowering.b, lowering.getFixed(x), factors.getValues<float>());
  return multiply(lowering.b, lowering.getNarrow(x, op),
                  narrow(lowering.b, Fixed::of(std::move(factors))));
}

/// Integers that become floats are counts and masks, and are taken to fit 16
/// bits.
static Fixed lowerCast(Lowering &lowering, Value input) {
  if (isFloatTensor(input))
    return lowering.getFixed(input);
  Value integers = lowering.getPlain(input);
  unsigned bits = getBits(integers);
  return Fixed::of(bits == 32 ? lowering.b.rescale(integers, 1.0, 0, 16)
                              : lowering.b.cast(integers, std::max(bits, 8U)),
                   1, std::exp2(std::min(bits, 16U) - 1));
}

std::optional<Fixed> lower(Lowering &lowering, ElementwiseOp op) {
  Function function = op.getFunction();
  OperandRange x = op.getInputs();
  if (!hasArithmetic(function))
    return std::nullopt;
  if (std::optional<Range> bounds = getClampBounds(op)) {
    Fixed clamped = lowering.getFixed(x[0]);
    auto [low, high] = std::pair<double, double>(bounds->min, bounds->max);
    clamped.low = std::min(std::max(clamped.low, low), high);
    clamped.high = std::min(std::max(clamped.high, low), high);
    clamped.bound = std::max({clamped.bound, low, -high});
    return clamped;
  }
  switch (function) {
  case Add:
  case Sub:
    return add(lowering.b, lowering.getFixed(x[0]), lowering.getFixed(x[1]),
               function == Sub);
  case Mul:
  case Div:
    return lowerProduct(lowering, op);
  case Fma:
  case BatchNorm:
    return add(lowering.b, lowerProduct(lowering, op), lowering.getFixed(x[2]));
  case Cast:
    return lowerCast(lowering, x[0]);
  default:
    return applyInOneScale(lowering, op);
  }
}

} // namespace qopt::tosa_export
