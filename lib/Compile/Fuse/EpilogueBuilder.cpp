#include "Compile/Fuse/EpilogueBuilder.h"

#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Elementwise.h"

using namespace mlir;

namespace qopt {

bool isScalarConversion(Operation *op) {
  if (auto quantize = dyn_cast_or_null<QuantizeOp>(op))
    return isPerTensorCode(quantize.getType());
  auto dequantize = dyn_cast_or_null<DequantizeOp>(op);
  return dequantize && !Quantization::of(dequantize.getInput()).axis;
}

EpilogueBuilder::EpilogueBuilder(Location location, Type accumulator)
    : location(location), body(std::make_unique<Block>()),
      builder(location.getContext()) {
  builder.setInsertionPointToEnd(body.get());
  if (accumulator)
    body->addArgument(accumulator, location);
}

Value EpilogueBuilder::getElement(Value tensor) {
  if (Value known = elements.lookupOrNull(tensor))
    return known;
  if (isScalarConversion(tensor.getDefiningOp<DequantizeOp>()))
    return append(tensor.getDefiningOp());
  // A constant of higher rank may be what gives a map its shape.
  std::optional<float> uniform = getFloatSplat(tensor);
  Value element;
  if (uniform && getRank(tensor) == 0) {
    element = constant(*uniform);
  } else {
    operands.push_back(tensor);
    element = body->addArgument(getElementType(tensor), location);
  }
  define(tensor, element);
  return element;
}

Value EpilogueBuilder::constant(float value) {
  return ConstantOp::create(builder, location, builder.getF32FloatAttr(value));
}

Value EpilogueBuilder::apply(Function function, ArrayRef<Value> inputs,
                             Type result) {
  if (!result)
    result = inferElementType(function, inputs);
  return ElementwiseOp::create(builder, location, result, function, inputs);
}

Value EpilogueBuilder::append(Operation *op) {
  SmallVector<Value> inputs;
  for (Value operand : op->getOperands())
    inputs.push_back(getElement(operand));
  Value tensor = op->getResult(0);
  Type type = getElementType(tensor);
  Value element;
  if (auto elementwise = dyn_cast<ElementwiseOp>(op)) {
    element = apply(elementwise.getFunction(), inputs, type);
  } else if (auto map = dyn_cast<MapOp>(op)) {
    Block &inner = map.getTail().front();
    elements.map(inner.getArguments(), inputs);
    for (Operation &nested : inner.without_terminator())
      builder.clone(nested, elements);
    element = elements.lookup(inner.getTerminator()->getOperand(0));
  } else if (auto quantize = dyn_cast<QuantizeOp>(op)) {
    float scale = Quantization::of(tensor).params[0].scale;
    Value scaled = inputs[0];
    if (scale != 1)
      scaled = quantize.getDivide()
                   ? apply(Function::Div, {scaled, constant(scale)})
                   : apply(Function::Mul, {scaled, constant(1 / scale)});
    element = apply(Function::Encode, scaled, type);
  } else {
    float scale = Quantization::of(op->getOperand(0)).params[0].scale;
    element = apply(Function::Decode, inputs);
    if (scale != 1)
      element = apply(Function::Mul, {element, constant(scale)});
  }
  define(tensor, element);
  return element;
}

void EpilogueBuilder::attach(TailOpInterface op, Value result) {
  YieldOp::create(builder, location, result);
  op.getTailOperandsMutable().assign(operands);
  op.getTail().push_back(body.release());
  Value tensor = op->getResult(0);
  tensor.setType(getTensorType(tensor).clone(result.getType()));
}

Value EpilogueBuilder::createMap(OpBuilder &at, RankedTensorType type,
                                 Value result) {
  auto map = MapOp::create(at, location, type, ValueRange());
  attach(map, result);
  return map;
}

} // namespace qopt
