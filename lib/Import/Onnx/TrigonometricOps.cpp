// The circular and hyperbolic functions and their inverses, spelled so that
// none cancels near 0 or overflows before its result does.

#include "IR/Dialect/SpelledFunctions.h"
#include "Import/Onnx/Operators.h"

#include <numbers>

using namespace mlir;

namespace qopt::onnx_import {

using std::numbers::ln2, std::numbers::pi;

/// For an odd function: `magnitude`, with the sign of the input.
static Value withSign(Node &node, Value magnitude) {
  Value x = node.input(0);
  return node.select(node.equal(x, 0), x,
                     node.select(node.less(x, 0),
                                 node.elementwise(Function::Neg, magnitude),
                                 magnitude));
}

/// The angle of the point `(run, rise)`, neither of which is negative.
static Value buildAngle(Node &node, Value rise, ExpressionBuilder::Term run) {
  Value ratio = node.div(node.min(rise, run), node.max(rise, run));
  // Up to tan(pi / 8), nine terms of the series reach the precision of a float.
  Value isFar = node.less(std::numbers::sqrt2 - 1, ratio);
  Value t = node.select(isFar, node.div(node.sub(ratio, 1), node.add(ratio, 1)),
                        ratio);
  Value square = node.mul(t, t);
  Value series = node.scalar(1.0 / 17);
  for (int power = 15; power > 0; power -= 2)
    series = node.apply(
        Function::Fma, {series, square, (power % 4 == 1 ? 1.0 : -1.0) / power});
  Value angle = node.mul(t, series);
  angle = node.select(isFar, node.add(angle, pi / 4), angle);
  return node.select(node.less(run, rise), node.sub(pi / 2, angle), angle);
}

/// `sqrt(1 - x^2)`.
static Value buildOtherLeg(Node &node, Value x) {
  return node.sqrt(node.mul(node.sub(1, x), node.add(x, 1)));
}

static Value importTan(Node &node) {
  return node.div(importFunction<Function::Sin>(node),
                  importFunction<Function::Cos>(node));
}

static Value importAtan(Node &node) {
  return withSign(node, buildAngle(node, node.abs(node.input(0)), 1));
}

static Value importAsin(Node &node) {
  Value x = node.input(0);
  return withSign(node, buildAngle(node, node.abs(x), buildOtherLeg(node, x)));
}

static Value importAcos(Node &node) {
  Value x = node.input(0);
  Value angle = buildAngle(node, buildOtherLeg(node, x), node.abs(x));
  return node.select(node.less(x, 0), node.sub(pi, angle), angle);
}

/// `exp(|x|) / 2`, which stays finite for longer than the exponential.
static Value buildHalfGrowth(Node &node) {
  Value root = node.exp(node.mul(node.abs(node.input(0)), 0.5));
  return node.mul(node.mul(root, 0.5), root);
}

static Value importCosh(Node &node) {
  Value half = buildHalfGrowth(node);
  return node.add(half, node.div(0.25, half));
}

static Value importSinh(Node &node) {
  Value x = node.abs(node.input(0));
  Value isNear = node.less(x, 16);
  Value grown = spellExpm1(node, node.select(isNear, x, 0));
  Value near =
      node.mul(node.add(grown, node.div(grown, node.add(grown, 1))), 0.5);
  return withSign(node, node.select(isNear, near, buildHalfGrowth(node)));
}

/// From here on, 1 vanishes beside the square.
static constexpr double far = 0x1p13;

static Value importAsinh(Node &node) {
  Value x = node.abs(node.input(0));
  Value isFar = node.less(far, x);
  Value near = node.select(isFar, 0, x);
  Value square = node.mul(near, near);
  Value excess = node.add(
      near, node.div(square, node.add(node.sqrt(node.add(square, 1)), 1)));
  return withSign(node, node.select(isFar, node.add(node.log(x), ln2),
                                    spellLog1p(node, excess)));
}

static Value importAcosh(Node &node) {
  Value x = node.input(0);
  Value isFar = node.less(far, x);
  Value above = node.sub(node.select(isFar, 2, x), 1);
  Value excess = node.add(
      above, node.mul(node.sqrt(above), node.sqrt(node.add(above, 2))));
  return node.select(isFar, node.add(node.log(x), ln2),
                     spellLog1p(node, excess));
}

static Value importAtanh(Node &node) {
  Value x = node.abs(node.input(0));
  return withSign(
      node, node.mul(spellLog1p(node, node.div(node.add(x, x), node.sub(1, x))),
                     0.5));
}

ArrayRef<Operator> getTrigonometricOperators() {
  static constexpr Operator operators[] = {
      {"Acos", 7, {1}, onFloats<importAcos>},
      {"Acosh", 9, {1}, onFloats<importAcosh>},
      {"Asin", 7, {1}, onFloats<importAsin>},
      {"Asinh", 9, {1}, onFloats<importAsinh>},
      {"Atan", 7, {1}, onFloats<importAtan>},
      {"Atanh", 9, {1}, onFloats<importAtanh>},
      {"Cos", 7, {1}, importFunction<Function::Cos>},
      {"Cosh", 9, {1}, onFloats<importCosh>},
      {"Sin", 7, {1}, importFunction<Function::Sin>},
      {"Sinh", 9, {1}, onFloats<importSinh>},
      {"Tan", 7, {1}, onFloats<importTan>}};
  return operators;
}

} // namespace qopt::onnx_import
