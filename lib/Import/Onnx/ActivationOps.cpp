// Activations, each as a few elementwise functions.

#include "IR/Dialect/SpelledFunctions.h"
#include "Import/Onnx/Operators.h"

#include <numbers>

using namespace mlir;

namespace qopt::onnx_import {

using Term = ExpressionBuilder::Term;

static Value importClip(Node &node) {
  Value x = node.input(0);
  Type type = getElementType(x);
  auto getBound = [&](size_t number, StringRef name, Value absent) {
    if (node.input(number))
      return node.input(number);
    return node.has(name) ? node.scalar(node.getFloat(name, 0)) : absent;
  };
  return node.elementwise(Function::Clamp,
                          {x, getBound(1, "min", node.lowest(type)),
                           getBound(2, "max", node.highest(type))});
}

static Value scaleNegatives(Node &node, Term slope) {
  Value x = node.input(0);
  return node.select(node.less(x, 0), node.mul(x, slope), x);
}

static Value importLeakyRelu(Node &node) {
  return scaleNegatives(node, node.getFloat("alpha", 0.01F));
}

static Value importPRelu(Node &node) {
  Value slope = node.input(1);
  // Before it broadcast, this operator had one slope for each channel.
  if (int64_t rank = getRank(node.input(0));
      node.getOpset() < 7 && getRank(slope) == 1 && rank >= 2)
    slope = node.alongAxis(slope, 1, rank);
  return scaleNegatives(node, slope);
}

/// `x`, or `alpha * (exp(exponent) - 1)` where `x` is negative.
static Value buildElu(Node &node, Value exponent, float alpha) {
  Value x = node.input(0);
  Value negative = node.mul(spellExpm1(node, exponent), alpha);
  return node.select(node.less(x, 0), negative, x);
}

static Value importElu(Node &node) {
  return buildElu(node, node.input(0), node.getFloat("alpha", 1));
}

static Value importCelu(Node &node) {
  float alpha = node.getFloat("alpha", 1);
  return buildElu(node, node.div(node.input(0), alpha), alpha);
}

static Value importSelu(Node &node) {
  Value elu = buildElu(node, node.input(0), node.getFloat("alpha", 1.6732632F));
  return node.mul(elu, node.getFloat("gamma", 1.050701F));
}

static Value importThresholdedRelu(Node &node) {
  Value x = node.input(0);
  return node.select(node.less(node.getFloat("alpha", 1), x), x, 0);
}

static Value buildGelu(Node &node, bool approximates) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  Value x = node.input(0);
  Value gate;
  if (approximates) {
    Value cubic = node.add(x, node.mul(node.mul(node.mul(x, x), x), 0.044715));
    gate =
        node.elementwise(Function::Tanh, node.mul(cubic, sqrt2 * inv_sqrtpi));
  } else {
    gate = node.elementwise(Function::Erf, node.mul(x, 1 / sqrt2));
  }
  return node.mul(x, node.mul(node.add(gate, 1), 0.5));
}

static Value importGelu(Node &node) {
  return buildGelu(node,
                   node.getChoice("approximate", {"none", "tanh"}) == "tanh");
}

static Value importFastGelu(Node &node) {
  if (node.input(1))
    return node.importAs("com.microsoft.FastGelu",
                         node.add(node.input(0), node.input(1)));
  return buildGelu(node, /*approximates=*/true);
}

static Value importBiasGelu(Node &node) {
  return node.importAs("Gelu", node.add(node.input(0), node.input(1)));
}

static Value importQuickGelu(Node &node) {
  Value x = node.input(0);
  return node.mul(
      x, node.elementwise(Function::Sigmoid,
                          node.mul(x, node.getFloat("alpha", 1.702F))));
}

static Value importShrink(Node &node) {
  Value x = node.toFloats(node.input(0));
  float bias = node.getFloat("bias", 0), limit = node.getFloat("lambd", 0.5F);
  Value above = node.select(node.less(limit, x), node.sub(x, bias), 0);
  return node.convert(
      node.select(node.less(x, -limit), node.add(x, bias), above),
      getElementType(node.input(0)));
}

static Value buildHardSigmoid(Node &node, float alpha, float beta) {
  return node.apply(Function::Clamp,
                    {node.add(node.mul(node.input(0), alpha), beta), 0, 1});
}

static Value importHardSigmoid(Node &node) {
  return buildHardSigmoid(node, node.getFloat("alpha", 0.2F),
                          node.getFloat("beta", 0.5F));
}

static Value importHardSwish(Node &node) {
  return node.mul(node.input(0), buildHardSigmoid(node, 1.0F / 6, 0.5F));
}

static Value importSwish(Node &node) {
  Value x = node.input(0);
  float alpha = node.getFloat("alpha", 1);
  return node.mul(x, node.elementwise(Function::Sigmoid,
                                      alpha == 1 ? x : node.mul(x, alpha)));
}

static Value importSoftplus(Node &node) {
  return spellSoftplus(node, node.input(0));
}

static Value importMish(Node &node) {
  return node.mul(node.input(0),
                  node.elementwise(Function::Tanh, importSoftplus(node)));
}

static Value importSoftsign(Node &node) {
  Value x = node.input(0);
  return node.div(x, node.add(node.elementwise(Function::Abs, x), 1));
}

ArrayRef<Operator> getActivationOperators() {
  static constexpr Operator operators[] = {
      {"Celu", 12, {1}, onFloats<importCelu>},
      {"Clip", 1, {1, 3}, importClip},
      {"Elu", 1, {1}, onFloats<importElu>},
      {"Gelu", 20, {1}, onFloats<importGelu>},
      {"HardSigmoid", 1, {1}, onFloats<importHardSigmoid>},
      {"HardSwish", 14, {1}, onFloats<importHardSwish>},
      {"LeakyRelu", 1, {1}, onFloats<importLeakyRelu>},
      {"Mish", 18, {1}, onFloats<importMish>},
      {"PRelu", 1, {2}, importPRelu},
      {"Relu", 1, {1}, importFunction<Function::Relu>},
      {"Selu", 6, {1}, onFloats<importSelu>},
      {"Shrink", 9, {1}, importShrink},
      {"Sigmoid", 1, {1}, importFunction<Function::Sigmoid>},
      {"Softplus", 1, {1}, onFloats<importSoftplus>},
      {"Softsign", 1, {1}, onFloats<importSoftsign>},
      {"Swish", 24, {1}, onFloats<importSwish>},
      {"Tanh", 1, {1}, importFunction<Function::Tanh>},
      {"ThresholdedRelu", 10, {1}, onFloats<importThresholdedRelu>},
      {"com.microsoft.BiasGelu", 0, {2}, onFloats<importBiasGelu>},
      {"com.microsoft.FastGelu", 0, {1, 2}, onFloats<importFastGelu>},
      {"com.microsoft.Gelu", 0, {1}, onFloats<importGelu>},
      {"com.microsoft.QuickGelu", 0, {1}, onFloats<importQuickGelu>}};
  return operators;
}

} // namespace qopt::onnx_import
