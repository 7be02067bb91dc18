// Arithmetic, comparisons, logic and casts.

#include "Import/Onnx/Operators.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_import {

template <Function function>
static Value importVariadic(Node &node) {
  Value result = node.input(0);
  for (Value input : node.getInputs().drop_front())
    result = node.elementwise(function, {result, input});
  return result;
}

template <Function function>
static Value importSwapped(Node &node) {
  return node.elementwise(function, {node.input(1), node.input(0)});
}

static Value importMean(Node &node) {
  return node.div(importVariadic<Function::Add>(node),
                  static_cast<double>(node.getInputs().size()));
}

static Value importReciprocal(Node &node) { return node.div(1, node.input(0)); }

/// Squares and multiplies, which is exact where a float power is not.
static Value raiseInteger(Node &node, Value base, Value exponent) {
  // Only 0, 1 and -1 have larger powers that fit, and for them parity decides.
  constexpr int bits = 6;
  Value magnitude = node.elementwise(Function::Abs, exponent);
  Value rest = node.min(
      magnitude, node.add(node.remainder(magnitude, 2), (1 << bits) - 2));
  Value square = node.select(node.less(exponent, 0), node.div(1, base), base);
  Value power = node.scalar(1, getElementType(base));
  for (int bit = 0; bit < bits; ++bit) {
    Value isEven = node.equal(node.remainder(rest, 2), 0);
    power = node.select(isEven, power, node.mul(power, square));
    square = node.mul(square, square);
    rest = node.div(rest, 2);
  }
  return power;
}

static Value importPow(Node &node) {
  Value base = node.input(0);
  Value exponent = node.input(1);
  Type f32 = node.getBuilder().getF32Type();
  Value real = node.elementwise(
      Function::Pow, {node.convert(base, f32), node.convert(exponent, f32)});
  if (isFloatTensor(base))
    return real;
  Value whole = node.convert(exponent, node.getBuilder().getI64Type());
  Value exact = raiseInteger(node, base, whole);
  if (!isFloatTensor(exponent))
    return exact;
  return node.select(node.equal(node.convert(whole, f32), exponent), exact,
                     node.convert(real, getElementType(base)));
}

/// With the sign of the dividend. Each round is exact, and takes 22 bits or
/// more off the quotient.
static Value buildFloatRemainder(Node &node, Value x, Value y) {
  constexpr int rounds = 6;
  Value divisor = node.abs(y), rest = node.abs(x);
  for (int round = 0; round < rounds; ++round) {
    Value quotient = node.elementwise(Function::Round, node.div(rest, divisor));
    rest = node.apply(Function::Fma, {node.elementwise(Function::Neg, quotient),
                                      divisor, rest});
  }
  rest = node.select(node.less(rest, 0), node.add(rest, divisor), rest);
  rest =
      node.select(node.less(x, 0), node.elementwise(Function::Neg, rest), rest);
  return node.select(node.less(node.abs(x), divisor), x, rest);
}

static Value importMod(Node &node) {
  Value x = node.input(0), y = node.input(1);
  bool followsDividend = node.getFlag("fmod");
  if (!isFloatTensor(x))
    return followsDividend ? node.remainder(x, y) : node.modulo(x, y);
  Value rest = buildFloatRemainder(node, x, y);
  return followsDividend ? rest : node.giveSignOfDivisor(rest, y);
}

static Value importSign(Node &node) {
  Value x = node.input(0);
  Value ifNotPositive = x;
  if (!getElementType(x).isUnsignedInteger())
    ifNotPositive = node.select(node.less(x, 0), -1, x);
  return node.select(node.less(0, x), 1, ifNotPositive);
}

static Value importXor(Node &node) {
  return node.differ(node.input(0), node.input(1));
}

static Value importIsNaN(Node &node) {
  return node.differ(node.input(0), node.input(0));
}

static Value importIsInf(Node &node) {
  if (!isFloatTensor(node.input(0)))
    return node.fail("the input must hold floats");
  // Nothing equals NaN.
  auto detect = [&](StringRef flag, float infinity) {
    return node.equal(node.input(0), node.getFlag(flag, true) ? infinity : NAN);
  };
  return node.elementwise(Function::Or, {detect("detect_negative", -INFINITY),
                                         detect("detect_positive", INFINITY)});
}

static Value importCast(Node &node) {
  // These concern 8-bit floats only.
  node.ignore("saturate");
  node.ignore("round_mode");
  Type type =
      node.input(1) ? getElementType(node.input(1)) : node.getType("to");
  return type ? node.convert(node.input(0), type) : Value();
}

ArrayRef<Operator> getArithmeticOperators() {
  using enum Function;
  static constexpr Operator operators[] = {
      {"Abs", 1, {1}, importFunction<Abs>},
      {"Add", 1, {2}, importFunction<Add>},
      {"And", 1, {2}, importFunction<And>},
      {"Cast", 6, {1}, importCast},
      {"CastLike", 15, {2}, importCast},
      {"Ceil", 1, {1}, importFunction<Ceil>},

      {"Div", 1, {2}, importFunction<Div>},
      {"Equal", 1, {2}, importFunction<Equal>},
      {"Erf", 9, {1}, importFunction<Erf>},
      {"Exp", 1, {1}, importFunction<Exp>},
      {"Floor", 1, {1}, importFunction<Floor>},
      {"Greater", 1, {2}, importSwapped<Less>},
      {"GreaterOrEqual", 12, {2}, importSwapped<LessEqual>},
      {"IsInf", 10, {1}, importIsInf},
      {"IsNaN", 9, {1}, importIsNaN},
      {"Less", 1, {2}, importFunction<Less>},
      {"LessOrEqual", 12, {2}, importFunction<LessEqual>},
      {"Log", 1, {1}, importFunction<Log>},
      {"Max", 1, {1, Arity::any}, importVariadic<Max>},
      {"Mean", 1, {1, Arity::any}, importMean},
      {"Min", 1, {1, Arity::any}, importVariadic<Min>},
      {"Mod",
       10,
       {2},
       importMod,
       "For floats, a quotient beyond the largest float gives NaN."},
      {"Mul", 1, {2}, importFunction<Mul>},
      {"Neg", 1, {1}, importFunction<Neg>},
      {"Not", 1, {1}, importFunction<Not>},
      {"Or", 1, {2}, importFunction<Or>},
      {"Pow", 1, {2}, importPow},
      {"Reciprocal", 1, {1}, importReciprocal},
      {"Round", 11, {1}, importFunction<Round>},
      {"Sign", 9, {1}, importSign},

      {"Sqrt", 1, {1}, importFunction<Sqrt>},
      {"Sub", 1, {2}, importFunction<Sub>},
      {"Sum", 1, {1, Arity::any}, importVariadic<Add>},
      {"Where", 9, {3}, importFunction<Select>},
      {"Xor", 1, {2}, importXor}};
  return operators;
}

} // namespace qopt::onnx_import
