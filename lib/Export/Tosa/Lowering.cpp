#include "Export/Tosa/Lowering.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Interpreter/Scalar.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace qopt::tosa_export {

unsigned getPlainBits(Value tensor) {
  ElementType type = *getStorage(tensor.getType());
  if (type == ElementType::Bool)
    return 1;
  return holdsCodes(tensor) || !getElementType(tensor).isUnsignedInteger()
             ? std::min<unsigned>(8 * getByteWidth(type), 32)
             : 32;
}

/// What is built while this lives has the location of `op`.
static auto locateAt(TosaBuilder &b, Operation *op) {
  Location outer = b.getLoc();
  b.setLoc(op->getLoc());
  return llvm::scope_exit([&b, outer] { b.setLoc(outer); });
}

static auto getInputs(Operation *op) {
  return llvm::map_to_vector(getDataOperands(op), std::mem_fn(&OpOperand::get));
}

void Lowering::refuse(Operation *op, const Twine &reason) {
  isBroken = true;
  emitError(op->getLoc(), "there is no integer TOSA for ")
      << describe(op) << ": " << reason;
}

Value Lowering::computePlain(Operation *op) {
  Value result = op->getResult(0);
  Coding coding =
      holdsCodes(result) ? Coding::of(Quantization::of(result)) : Coding();
  if (isConstant(result)) {
    Tensor contents = readConstant(result);
    int64_t offset = holdsCodes(result)
                         ? coding.low - Quantization::of(result).codes.min
                         : 0;
    return b.constant(
        getPlainBits(result), contents.getShape(),
        llvm::map_to_vector<0>(llvm::seq(contents.size()), [&](int64_t at) {
          return std::clamp<int64_t>(reference::load(contents, at).integer +
                                         offset,
                                     INT32_MIN, INT32_MAX);
        }));
  }
  if (auto quantize = dyn_cast<QuantizeOp>(op)) {
    if (Quantization::of(result).axis || coding.bits > 16 ||
        (coding.bits == 16 && coding.zeroPoint != 0))
      return {};
    return getCodes(quantize.getInput(), coding);
  }
  if (auto bitcast = dyn_cast<BitcastOp>(op);
      bitcast &&
      getStorage(bitcast.getInput().getType()) ==
          getStorage(result.getType()) &&
      holdsCodes(bitcast.getInput()) == holdsCodes(result))
    return getPlain(bitcast.getInput());
  if (movesElements(op))
    return move(*this, op,
                llvm::map_to_vector(getInputs(op),
                                    [&](Value x) { return getPlain(x); }),
                coding);
  if (auto sum = dyn_cast<ReduceOp>(op); sum && sum.getTail().empty())
    return b.cast(b.reduce<tosa::ReduceSumOp>(
                      b.cast(getPlain(sum.getInput()), 32), sum.getAxes()),
                  getPlainBits(result));
  auto map = dyn_cast<ElementwiseOp>(op);
  return map ? mapPlain(*this, map) : Value();
}

Value Lowering::getPlain(Value value) {
  if (Value known = plains.lookup(value))
    return known;
  Operation *op = value.getDefiningOp();
  auto restore = locateAt(b, op);
  Value plain = computePlain(op);
  if (!plain && isa<QuantizeOp>(op))
    refuse(op, "it takes one scale for " + describe(value) +
                   ", and 8 bits, or 16 without a zero point");
  else if (!plain)
    refuse(op, "it has no such op for these types");
  return plains[value] =
             plain ? plain
                   : b.constant(getPlainBits(value), getShape(value), 0);
}

Fixed Lowering::moveFixed(Operation *op) {
  auto inputs = llvm::map_to_vector<1>(getInputs(op), [&](Value x) {
    return isa<PoolOp>(op) ? getNarrow(x, op) : getFixed(x);
  });
  auto pad = dyn_cast<PadOp>(op);
  double bound = pad ? std::abs(pad.getValue().convertToDouble()) : 0;
  bool keepsCoding = inputs.size() == 1 && bound == 0;
  if (keepsCoding)
    inputs[0] = narrow(b, inputs[0]);
  for (const Fixed &input : inputs)
    bound = std::max(bound, input.bound);
  Coding coding = keepsCoding && inputs[0].isPlain() ? inputs[0].getCoding()
                                                     : fit32Bits(bound);
  Fixed moved = Fixed::of(
      move(*this, op,
           llvm::map_to_vector(
               inputs, [&](const Fixed &x) { return encode(b, x, coding); }),
           coding),
      coding);
  moved.bound = bound;
  return moved;
}

std::optional<Fixed> Lowering::computeFixed(Operation *op) {
  Value result = op->getResult(0);
  bool isStored = isConstant(result) ||
                  (isa<DequantizeOp>(op) && isConstant(op->getOperand(0)));
  if (std::optional<Tensor> contents =
          isStored ? evaluateConstant(result) : std::nullopt)
    return Fixed::of(std::move(*contents));
  if (auto codes = dyn_cast<DequantizeOp>(op))
    return Fixed::of(getPlain(codes.getInput()),
                     Coding::of(Quantization::of(codes.getInput())));
  if (auto curve = curves.find(result);
      curve != curves.end() && !curve->second.isLinear) {
    double bound = 0;
    for (float value : curve->second.values)
      bound = std::isfinite(value) ? std::max<double>(bound, std::abs(value))
                                   : bound;
    return lookUp(b, curve->second, bound);
  }
  if (movesElements(op))
    return moveFixed(op);
  return TypeSwitch<Operation *, std::optional<Fixed>>(op)
      .Case<ConvOp, ElementwiseOp, LayerNormOp, MatMulOp, PoolOp, ReduceOp,
            RmsNormOp, SoftmaxOp>(
          [&](auto concrete) { return lower(*this, concrete); })
      .Default(std::nullopt);
}

static Fixed makeStandIn(TosaBuilder &b, Value value) {
  return Fixed::of(b.constant(8, getShape(value), 0), 1, 1);
}

static constexpr StringLiteral advice =
    "; quantize the model with 'qopt quantize --integer-only'";

Fixed Lowering::getFixed(Value value) {
  if (auto known = fixeds.find(value); known != fixeds.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  if (!op) {
    isBroken = true;
    emitError(value.getLoc(), describe(value)) << " has no scale" << advice;
    return fixeds[value] = makeStandIn(b, value);
  }
  auto restore = locateAt(b, op);
  bool wasBroken = std::exchange(isBroken, false);
  std::optional<Fixed> fixed = computeFixed(op);
  if (!fixed && !isBroken)
    refuse(op,
           "a table takes one input, which must have been rounded" + advice);
  isBroken |= wasBroken;
  return fixeds[value] = fixed ? *fixed : makeStandIn(b, value);
}

Fixed Lowering::getNarrow(Value value, Operation *reader) {
  Fixed fixed = narrow(b, getFixed(value));
  if (fixed.isNarrow())
    return fixed;
  refuse(reader, describe(value) + " has no static scale" + advice);
  return makeStandIn(b, value);
}

Value Lowering::getCodes(Value value, const Coding &coding) {
  Value &codes = encoded[{value.getAsOpaquePointer(), coding.bits, coding.scale,
                          coding.zeroPoint, coding.low, coding.high}];
  Operation *op = value.getDefiningOp();
  if (codes || !op)
    return codes ? codes : codes = encode(b, getFixed(value), coding);
  auto restore = locateAt(b, op);
  if (auto curve = curves.find(value);
      curve != curves.end() && !curve->second.isLinear)
    return codes = lookUp(b, curve->second, coding);
  if (!movesElements(op))
    return codes = encode(b, getFixed(value), coding);
  return codes = move(
             *this, op,
             llvm::map_to_vector(getInputs(op),
                                 [&](Value x) { return getCodes(x, coding); }),
             coding);
}

void Lowering::trace(Operation *op) {
  if (auto codes = dyn_cast<DequantizeOp>(op);
      codes && !isConstant(codes.getInput()))
    curves[codes] = Curve::of(getPlain(codes.getInput()),
                              Coding::of(Quantization::of(codes.getInput())));
  auto map = dyn_cast<ElementwiseOp>(op);
  if (!map || !map.evaluateElement(SmallVector<float>(op->getNumOperands())))
    return;
  Curve result{.isLinear = hasArithmetic(map.getFunction())};
  std::vector<std::vector<float>> operands;
  size_t variables = 0;
  for (Value operand : op->getOperands()) {
    if (std::optional<float> splat = getFloatSplat(operand)) {
      operands.emplace_back(Curve::points, *splat);
      continue;
    }
    auto found = curves.find(operand);
    if (found == curves.end() || getShape(operand) != getShape(map) ||
        (result.codes && result.codes != found->second.codes))
      return;
    const Curve &curve = found->second;
    bool isProduct = map.getFunction() == Function::Mul && ++variables > 1;
    bool isDivisor = map.getFunction() == Function::Div && !operands.empty();
    result = {curve.codes,
              curve.coding,
              {},
              result.isLinear && curve.isLinear && !isProduct && !isDivisor};
    operands.push_back(curve.values);
  }
  if (!result.codes)
    return;
  for (int64_t point : llvm::seq(Curve::points))
    result.values.push_back(*map.evaluateElement(
        llvm::map_to_vector(operands, [&](const std::vector<float> &values) {
          return values[point];
        })));
  curves[map] = std::move(result);
}

} // namespace qopt::tosa_export
