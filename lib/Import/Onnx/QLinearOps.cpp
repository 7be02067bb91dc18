// The operators that ONNX Runtime's quantizer writes, besides the standard
// ones.

#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Quantization.h"
#include "Import/Onnx/Windows.h"

using namespace mlir;

namespace qopt::onnx_import {

/// Reports an error unless the node has each of these optional inputs.
static bool requireInputs(Node &node, ArrayRef<size_t> numbers) {
  for (size_t number : numbers)
    if (!node.input(number)) {
      node.fail("input {0} is missing", number);
      return false;
    }
  return true;
}

/// The standard operator `name` between conversions. Each of its `count` inputs
/// is followed by a scale and a zero point, and the result's come last.
static Value importBetweenConversions(Node &node, StringRef name,
                                      size_t count) {
  SmallVector<Value> floats;
  for (size_t first = 0; first < 3 * count; first += 3) {
    if (!requireInputs(node, {first, first + 1, 3 * count}))
      return {};
    floats.push_back(dequantizeInput(node, first, 0));
  }
  bool isChannelsLast = name.ends_with("Pool") && node.getFlag("channels_last");
  if (isChannelsLast)
    floats[0] = toChannelsFirst(node, floats[0]);
  Value result = node.importAs(name, floats);
  return quantizeLinear(node,
                        isChannelsLast ? toChannelsLast(node, result) : result,
                        getElementType(node.input(0)),
                        {node.input(3 * count), node.input(3 * count + 1)});
}

static Value importAdd(Node &node) {
  return importBetweenConversions(node, "Add", 2);
}
static Value importMul(Node &node) {
  return importBetweenConversions(node, "Mul", 2);
}
static Value importSigmoid(Node &node) {
  return importBetweenConversions(node, "Sigmoid", 1);
}
static Value importLeakyRelu(Node &node) {
  return importBetweenConversions(node, "LeakyRelu", 1);
}
static Value importAveragePool(Node &node) {
  // ONNX Runtime then divides by another count than `AveragePool` does.
  if (node.getFlag("ceil_mode") && node.getFlag("count_include_pad"))
    return node.fail("'ceil_mode' with 'count_include_pad' is not supported");
  return importBetweenConversions(node, "AveragePool", 1);
}
static Value importGlobalAveragePool(Node &node) {
  return importBetweenConversions(node, "GlobalAveragePool", 1);
}

static Value importSoftmax(Node &node) {
  if ((node.getInt("opset", node.getOpset()) < 13) != (node.getOpset() < 13))
    return node.fail(
        "'opset' gives its axis another meaning than the model's opset does");
  return importBetweenConversions(node, "Softmax", 1);
}

static Value importConcat(Node &node) {
  if (node.getInputs().size() % 3 != 2)
    return node.fail("each tensor needs a scale and a zero point");
  SmallVector<Value> floats;
  for (size_t first = 2; first < node.getInputs().size(); first += 3)
    floats.push_back(dequantizeInput(node, first, 0));
  return quantizeLinear(node, node.importAs("Concat", floats),
                        getElementType(node.input(1)),
                        {node.input(0), node.input(1)});
}

static Value importWhere(Node &node) {
  Value ifTrue = dequantizeInput(node, 1, 0);
  Value chosen =
      node.select(node.input(0), ifTrue, dequantizeInput(node, 4, 0));
  return quantizeLinear(node, chosen, getElementType(node.input(8)),
                        {node.input(7), node.input(8)});
}

static Value importGemm(Node &node) {
  SmallVector<Value> floats = {
      dequantizeInput(node, 0, 0),
      dequantizeInput(node, 3, node.getFlag("transB") ? 0 : 1)};
  if (node.input(6)) {
    Value scale = node.mul(node.mul(node.input(1), node.input(4)),
                           node.getFloat("alpha", 1));
    floats.push_back(
        scale ? dequantizeLinear(node, node.input(6), {scale, {}, -1})
              : Value());
  }
  Value result = node.importAs("Gemm", floats);
  if (!node.input(7))
    return result;
  return quantizeLinear(node, result,
                        getElementType(node.input(node.input(8) ? 8 : 0)),
                        {node.input(7), node.input(8)});
}

/// The exact sum of products of two factors' codes, times their scales.
static Value multiplyCodes(Node &node, Value lhs, const Parameters &left,
                           Value rhs, const Parameters &right, Value bias) {
  Value sum = node.toFloats(node.importAs(
      "MatMulInteger", {lhs, rhs, left.zeroPoint, right.zeroPoint}));
  Value product = node.mul(sum, node.mul(left.scale, right.scale));
  return bias ? node.add(product, bias) : product;
}

static Value importMatMulIntegerToFloat(Node &node) {
  return multiplyCodes(node, node.input(0), {node.input(2), node.input(4)},
                       node.input(1), {node.input(3), node.input(5)},
                       node.input(6));
}

static Value importDynamicQuantizeMatMul(Node &node) {
  Parameters found = findParameters(node, node.input(0));
  Value codes = quantizeLinear(node, node.input(0),
                               getElementType(found.zeroPoint), found);
  return multiplyCodes(node, codes, found, node.input(1),
                       {node.input(2), node.input(3)}, node.input(4));
}

static Value importAttention(Node &node) {
  Value projected = multiplyCodes(
      node, node.input(0), {node.input(3), node.input(6)}, node.input(1),
      {node.input(4), node.input(7)}, node.input(2));
  return attendPacked(node, projected, node.input(5));
}

static Value importLstm(Node &node) {
  SmallVector<Value> inputs(node.getInputs().take_front(8));
  for (size_t number : {1, 2}) {
    Value scale = node.input(6 + 2 * number), zero = node.input(7 + 2 * number);
    if (!node.requireRank(number, 3) || !scale || !zero)
      return node.fail("its weights need a scale and a zero point");
    // There is one for each direction, or for each column of each.
    auto spread = [&](Value values) {
      return node.reshape(node.toFloats(values),
                          Shape{getShape(inputs[number])[0], 1, -1});
    };
    Value centred = node.sub(node.toFloats(inputs[number]), spread(zero));
    inputs[number] = node.moveAxis(node.mul(centred, spread(scale)), 1, 2);
  }
  return node.importAs("LSTM", inputs);
}

ArrayRef<Operator> getQLinearOperators() {
  static constexpr StringLiteral integer = "As for `MatMulInteger`.";
  static constexpr Operator operators[] = {
      {"com.microsoft.DynamicQuantizeLSTM",
       0,
       {3, 12},
       importLstm,
       "It becomes a float `LSTM` with the weights that the codes stand for."},
      {"com.microsoft.DynamicQuantizeMatMul",
       0,
       {3, 5},
       onFloats<importDynamicQuantizeMatMul>,
       integer},
      {"com.microsoft.MatMulIntegerToFloat",
       0,
       {4, 7},
       importMatMulIntegerToFloat,
       integer},
      {"com.microsoft.QAttention",
       0,
       {5, 8},
       importAttention,
       "As for `com.microsoft.Attention`."},
      {"com.microsoft.QGemm", 0, {6, 9}, importGemm},
      {"com.microsoft.QLinearAdd", 0, {2, 8}, importAdd},
      {"com.microsoft.QLinearAveragePool", 0, {2, 5}, importAveragePool},
      {"com.microsoft.QLinearConcat", 0, {5, Arity::any}, importConcat},
      {"com.microsoft.QLinearGlobalAveragePool",
       0,
       {5},
       importGlobalAveragePool},
      {"com.microsoft.QLinearLeakyRelu", 0, {2, 5}, importLeakyRelu},
      {"com.microsoft.QLinearMul", 0, {2, 8}, importMul},
      {"com.microsoft.QLinearSigmoid", 0, {2, 5}, importSigmoid},
      {"com.microsoft.QLinearSoftmax", 0, {2, 5}, importSoftmax},
      {"com.microsoft.QLinearWhere", 0, {9}, importWhere}};
  return operators;
}

} // namespace qopt::onnx_import
