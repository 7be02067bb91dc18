// Operators of models that are already quantized.

#include "Import/Onnx/Quantization.h"

#include "IR/Dialect/Codes.h"
#include "Import/Onnx/Contractions.h"
#include "Import/Onnx/Operators.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_import {

static bool isSingle(Value parameter) {
  return !parameter || multiplySizes(getShape(parameter)) == 1;
}

/// The `!quant.uniform` type for integers in a tensor of `shape`. Null if no
/// type holds the parameters, as when they are computed at run time.
static Type getCodeType(Node &node, Type integer, ArrayRef<int64_t> shape,
                        const Parameters &parameters) {
  std::optional<Tensor> scales = node.shapes.evaluate(parameters.scale);
  std::optional<Tensor> zeroPoints = Tensor(ElementType::I32, {});
  if (parameters.zeroPoint)
    zeroPoints = node.shapes.evaluate(parameters.zeroPoint);
  if (!scales || !zeroPoints)
    return {};

  Quantization quantization;
  quantization.type = *findCodeType(integer.getIntOrFloatBitWidth(),
                                    !integer.isUnsignedInteger());
  quantization.codes = getFullRange(quantization.type);
  int64_t count = 1;
  if (scales->size() != 1 || zeroPoints->size() != 1) {
    int64_t axis = parameters.axis + (parameters.axis < 0 ? shape.size() : 0);
    if (parameters.blockSize != 0 || axis < 0 || axis >= std::ssize(shape))
      return {};
    quantization.axis = axis;
    count = shape[axis];
    for (const Tensor *list : {&*scales, &*zeroPoints})
      if (count < 1 ||
          (list->size() != 1 && list->getShape() != ArrayRef(count)))
        return {};
  }
  SmallVector<int64_t> offsets = getIntegers(*zeroPoints);
  for (int64_t channel : llvm::seq(count)) {
    float scale = scales->getValues<float>()[channel % scales->size()];
    if (scale <= 0 || !std::isnormal(scale))
      return {};
    quantization.params.push_back(
        {scale, static_cast<int32_t>(offsets[channel % offsets.size()])});
  }
  return quantization.getElementType(integer.getContext());
}

/// Shapes a scale or a zero point to broadcast against `x`.
static Value spread(Node &node, Value parameter, Value x,
                    const Parameters &parameters) {
  if (isSingle(parameter))
    return node.view(parameter, {});
  if (getRank(parameter) > 1 && parameters.blockSize == 0)
    return parameter;
  std::optional<Shape> axes = node.resolveAxes(parameters.axis, getRank(x));
  if (!axes)
    return {};
  int64_t axis = axes->front();
  if (parameters.blockSize == 0)
    return node.alongAxis(parameter, axis, getRank(x));
  Value blocks =
      node.div(node.iota(node.math.number(0), node.getSize(x, axis)),
               node.sizeScalar(node.math.number(parameters.blockSize)));
  return node.gather(parameter, blocks, axis);
}

static bool checkTypes(Node &node, Type integer, const Parameters &parameters) {
  if (!integer.isInteger(8) && !integer.isInteger(16) && !integer.isInteger(32))
    node.fail("codes must be int8, uint8, int16, uint16 or int32, but are {0}",
              integer);
  else if (!isFloatTensor(parameters.scale) || parameters.blockSize < 0)
    node.fail("a scale must be a float, and 'block_size' not negative");
  else if (parameters.zeroPoint &&
           getElementType(parameters.zeroPoint) != integer)
    node.fail("a zero point must have the type of its codes, {0}", integer);
  else
    return true;
  return false;
}

Value quantizeLinear(Node &node, Value x, Type integer,
                     const Parameters &parameters) {
  if (!x || !integer || !checkTypes(node, integer, parameters))
    return {};
  Type f32 = node.getBuilder().getF32Type();
  x = node.convert(x, f32);
  if (Type codes = getCodeType(node, integer, getShape(x), parameters))
    return node.bitcast(node.quantize(x, codes, /*divide=*/true), integer);

  Value rounded = node.elementwise(
      Function::Round,
      node.div(x, spread(node, parameters.scale, x, parameters)));
  if (Value zeroPoint = parameters.zeroPoint)
    rounded = node.add(
        rounded, node.convert(spread(node, zeroPoint, x, parameters), f32));
  return node.convert(rounded, integer);
}

Value dequantizeLinear(Node &node, Value x, const Parameters &parameters) {
  Type integer = getElementType(x);
  if (!checkTypes(node, integer, parameters))
    return {};
  if (Type codes = getCodeType(node, integer, getShape(x), parameters))
    return node.dequantize(node.bitcast(x, codes));

  Type f32 = node.getBuilder().getF32Type();
  Value centered = node.convert(x, f32);
  if (Value zeroPoint = parameters.zeroPoint)
    centered = node.sub(
        centered, node.convert(spread(node, zeroPoint, x, parameters), f32));
  return node.mul(centered, spread(node, parameters.scale, x, parameters));
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

static Parameters readParameters(Node &node) {
  return {node.input(1), node.input(2), node.getInt("axis", 1),
          node.getInt("block_size", 0)};
}

static Type getU8(Node &node) {
  return node.getBuilder().getIntegerType(8, /*isSigned=*/false);
}

static void requireFloat(Node &node, StringRef attribute) {
  Type type = node.getType(attribute, node.getBuilder().getF32Type());
  if (type && !type.isF32())
    node.fail("'{0}' must be float32", attribute);
}

static Value importQuantizeLinear(Node &node) {
  // This concerns 8-bit floats only.
  node.ignore("saturate");
  requireFloat(node, "precision");
  Type integer =
      node.getType("output_dtype",
                   node.input(2) ? getElementType(node.input(2)) : getU8(node));
  return quantizeLinear(node, node.input(0), integer, readParameters(node));
}

static Value importDequantizeLinear(Node &node) {
  requireFloat(node, "output_dtype");
  Parameters parameters = readParameters(node);
  if (Value matrix = dequantizeBlocks(node, parameters))
    return matrix;
  return dequantizeLinear(node, node.input(0), parameters);
}

Parameters findParameters(Node &node, Value x) {
  Shape axes = llvm::to_vector(llvm::seq(getRank(x)));
  Value low = node.min(node.view(node.reduce(Combiner::Min, x, axes), {}), 0);
  Value high = node.max(node.view(node.reduce(Combiner::Max, x, axes), {}), 0);
  Value scale = node.div(node.sub(high, low), 255);
  // ONNX leaves an input of zeros undefined. This is what ONNX Runtime does.
  scale = node.select(node.equal(scale, 0), 1, scale);
  Value zeroPoint = node.convert(
      node.elementwise(Function::Round, node.sub(0, node.div(low, scale))),
      getU8(node));
  return {scale, zeroPoint};
}

static Value importDynamicQuantizeLinear(Node &node) {
  Parameters parameters = findParameters(node, node.input(0));
  node.setOutput(1, parameters.scale);
  node.setOutput(2, parameters.zeroPoint);
  return quantizeLinear(node, node.input(0), getU8(node), parameters);
}

//===----------------------------------------------------------------------===//
// Contractions with scales, which fusion puts back together
//===----------------------------------------------------------------------===//

Value dequantizeInput(Node &node, size_t number, int64_t axis) {
  return dequantizeLinear(
      node, node.input(number),
      {node.input(number + 1), node.input(number + 2), axis});
}

static Value quantizeOutput(Node &node, Value real, int64_t axis) {
  return quantizeLinear(node, real, getElementType(node.input(7)),
                        {node.input(6), node.input(7), axis});
}

static Value importQLinearConv(Node &node) {
  Value x = dequantizeInput(node, 0, /*axis=*/1);
  Value weight = dequantizeInput(node, 3, /*axis=*/0);
  std::optional<Value> bias;
  if (node.input(8)) {
    Value scale = node.mul(node.input(1), node.input(4));
    bias = scale ? dequantizeLinear(node, node.input(8), {scale}) : Value();
  }
  return quantizeOutput(node, buildConv(node, x, weight, bias), /*axis=*/1);
}

static Value importQLinearMatMul(Node &node) {
  Value lhs = dequantizeInput(node, 0, /*axis=*/-2);
  Value rhs = dequantizeInput(node, 3, /*axis=*/-1);
  return quantizeOutput(node, buildMatMul(node, lhs, rhs), /*axis=*/-2);
}

//===----------------------------------------------------------------------===//
// Contractions that give their accumulator
//===----------------------------------------------------------------------===//

/// Reads bytes as codes of scale 1. Null if no type holds the zero point.
static Value asCodes(Node &node, Value bytes, Value zeroPoint, int64_t axis) {
  Type codes = getCodeType(node, getElementType(bytes), getShape(bytes),
                           {node.scalar(1), zeroPoint, axis});
  return codes ? node.bitcast(bytes, codes) : Value();
}

/// Has `contract` build its op on floats, which checks the shapes, and then
/// moves that op to the codes, with an epilogue that yields the accumulator.
static Value accumulate(Node &node, Value input, Value weight,
                        Contract contract) {
  Value result = contract(node.dequantize(input), node.dequantize(weight));
  if (!result)
    return {};
  auto op = result.getDefiningOp<TailOpInterface>();
  op->setOperands({input, weight});
  Type i32 = node.getBuilder().getI32Type();
  result.setType(getTensorType(result).clone(i32));
  OpBuilder builder(op->getContext());
  Block *epilogue = builder.createBlock(&op.getTail(), {}, i32, op->getLoc());
  YieldOp::create(builder, op->getLoc(), epilogue->getArgument(0));
  return succeeded(op->getName().verifyInvariants(op)) ? result : Value();
}

/// The sum of `(x - zx) * (w - zw)`, with the zero points of inputs 2 and 3.
/// `outputAxis` is the weight's. `ones` is the least part of the shape of `x`
/// that the sum of the weights differs over.
static Value contractBytes(Node &node, Value x, Value weight,
                           int64_t outputAxis, ArrayRef<Size> ones,
                           Contract contract) {
  Value zeroPoint = node.input(2);
  if (!getElementType(x).isInteger(8) || !getElementType(weight).isInteger(8))
    return node.fail("the factors must be int8 or uint8");
  Value one = node.scalar(1);
  if (!checkTypes(node, getElementType(x), {one, zeroPoint}) ||
      !checkTypes(node, getElementType(weight), {one, node.input(3)}))
    return {};
  Value weightCodes = asCodes(node, weight, node.input(3), outputAxis);
  if (!weightCodes)
    return node.fail("the second zero point must be a constant, with one value "
                     "or one for each output");
  if (Value codes =
          isSingle(zeroPoint) ? asCodes(node, x, zeroPoint, 0) : Value())
    return accumulate(node, codes, weightCodes, contract);

  // No type holds this zero point, so its share of the sum is taken off after.
  Value filled = node.broadcast(node.scalar(1, getElementType(x)), ones);
  if (!filled)
    return {};
  Value sum = accumulate(node, asCodes(node, x, {}, 0), weightCodes, contract);
  Value weightSum =
      accumulate(node, asCodes(node, filled, {}, 0), weightCodes, contract);
  Value offset = node.convert(spread(node, zeroPoint, x, {.axis = -2}),
                              node.getBuilder().getI32Type());
  return node.sub(sum, node.mul(offset, weightSum));
}

static Value importConvInteger(Node &node) {
  std::optional<ConvOptions> options = readConvOptions(node, node.input(1));
  if (!options || !isSingle(node.input(2)))
    return node.fail("the first zero point must be one number");
  auto convolve = [&](Value x, Value weight) {
    return node.conv(x, weight, std::nullopt, options->window, options->groups);
  };
  return inChannelsLast(
      node, node.input(0), node.input(1), [&](Value x, Value weight) {
        Sizes image = node.getSizes(x);
        image[0] = node.math.number(1);
        return contractBytes(node, x, weight, 0, image, convolve);
      });
}

static Value importMatMulInteger(Node &node) {
  if (!node.requireRank(0, 1))
    return {};
  auto multiply = [&](Value a, Value b) { return node.matmul(a, b); };
  return onMatrices(node, node.input(0), node.input(1), [&](Value a, Value b) {
    Sizes row = {node.math.number(1), node.getSize(a, getRank(a) - 1)};
    return contractBytes(node, a, b, -1, row, multiply);
  });
}

ArrayRef<Operator> getQuantizationOperators() {
  static constexpr StringLiteral conversion =
      "With blocks, or with a scale that is computed or not positive, it is "
      "float arithmetic that does not fuse.";
  static constexpr StringLiteral integer =
      "The second factor's zero point is a constant. The sum must fit 32 bits.";
  static constexpr StringLiteral fusable =
      "Read as `DequantizeLinear`, the float operator and `QuantizeLinear`.";
  static constexpr StringLiteral standard = "Read as the standard operator.";
  static constexpr Operator operators[] = {
      {"ConvInteger", 10, {2, 4}, importConvInteger, integer},
      {"DequantizeLinear",
       10,
       {2, 3},
       importDequantizeLinear,
       "A constant matrix in blocks of a multiple of 16, which may be int4 or "
       "uint4, keeps its codes for `MatMul`, `Gemm` and `Gather`. Otherwise as "
       "`QuantizeLinear`."},
      {"DynamicQuantizeLinear", 11, {1}, onFloats<importDynamicQuantizeLinear>},
      {"MatMulInteger", 10, {2, 4}, importMatMulInteger, integer},
      {"QLinearConv", 10, {8, 9}, importQLinearConv, fusable},
      {"QLinearMatMul", 10, {8}, importQLinearMatMul, fusable},
      {"QuantizeLinear", 10, {2, 3}, importQuantizeLinear, conversion},
      {"com.microsoft.DequantizeLinear",
       0,
       {2, 3},
       importDequantizeLinear,
       standard},
      {"com.microsoft.QuantizeLinear",
       0,
       {2, 3},
       importQuantizeLinear,
       standard}};
  return operators;
}

} // namespace qopt::onnx_import
