// Where a formula serves only some arguments, the others are replaced before it
// sees them: an infinity in an arm that is not chosen makes the gradient NaN.
// That is done with selects, since a clamp would be given an observer.

#include "IR/Dialect/SpelledFunctions.h"

#include <numbers>

using namespace mlir;

namespace qopt {

using enum Function;

static Value applyWith(GraphBuilder &graph, Function function, Value x,
                       double number) {
  return graph.elementwise(function, {x, graph.scalar(number)});
}

static Value isBelow(GraphBuilder &graph, Value x, double bound) {
  return applyWith(graph, Less, x, bound);
}

static Value keepWhere(GraphBuilder &graph, Value condition, Value x) {
  return graph.elementwise(Select, {condition, x, graph.scalar(0)});
}

/// The highest degree comes first.
static Value evaluate(GraphBuilder &graph, ArrayRef<double> coefficients,
                      Value x) {
  Value sum = graph.scalar(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = graph.elementwise(Fma, {sum, x, graph.scalar(coefficient)});
  return sum;
}

/// What `log(sum)` lacks, where `sum` is `1 + x` rounded, finite and positive.
static Value getLogShortfall(GraphBuilder &graph, Value x, Value sum) {
  Value lost = graph.elementwise(Sub, {x, applyWith(graph, Sub, sum, 1)});
  return graph.elementwise(Div, {lost, sum});
}

Value spellLog1p(GraphBuilder &graph, Value x) {
  Value plain = graph.elementwise(Log, applyWith(graph, Add, x, 1));
  Value near =
      keepWhere(graph, isBelow(graph, graph.elementwise(Abs, x), 1), x);
  Value shortfall =
      getLogShortfall(graph, near, applyWith(graph, Add, near, 1));
  // The sum would turn -0 into 0.
  return graph.elementwise(Select,
                           {applyWith(graph, Equal, x, 0), x,
                            graph.elementwise(Add, {plain, shortfall})});
}

Value spellExpm1(GraphBuilder &graph, Value x) {
  static constexpr double taylorSeries[] = {
      1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1};
  Value plain = applyWith(graph, Sub, graph.elementwise(Exp, x), 1);
  Value isNear = isBelow(graph, graph.elementwise(Abs, x), 0.5);
  Value near = keepWhere(graph, isNear, x);
  Value series =
      graph.elementwise(Mul, {near, evaluate(graph, taylorSeries, near)});
  return graph.elementwise(Select, {isNear, series, plain});
}

Value spellErfc(GraphBuilder &graph, Value x) {
  // From 1/2 to 10, erfc(x) = exp(-x^2) t P(t), where t = 3 / (x + 3).
  static constexpr double fit[] = {-0.13111866, 0.42703733, -0.30579722,
                                   0.3744805,   0.06263717, 0.19923691,
                                   0.1853082,   0.18821236};
  Value plain =
      graph.elementwise(Sub, {graph.scalar(1), graph.elementwise(Erf, x)});
  Value isFar =
      graph.elementwise(And, {graph.elementwise(Less, {graph.scalar(0.5), x}),
                              isBelow(graph, x, 10)});
  Value far = keepWhere(graph, isFar, x);
  Value t =
      graph.elementwise(Div, {graph.scalar(3), applyWith(graph, Add, far, 3)});
  Value negated = graph.elementwise(Neg, far);
  Value exponent = graph.elementwise(Mul, {negated, far});
  // The exponential magnifies what the square lost in rounding.
  Value excess = graph.elementwise(Fma, {far, far, exponent});
  Value factor = graph.elementwise(Mul, {t, evaluate(graph, fit, t)});
  factor = graph.elementwise(
      Sub, {factor, graph.elementwise(Mul, {factor, excess})});
  Value tail =
      graph.elementwise(Mul, {graph.elementwise(Exp, exponent), factor});
  return graph.elementwise(Select, {isFar, tail, plain});
}

Value spellSoftplus(GraphBuilder &graph, Value x) {
  // max(x, 0) + log1p(exp(-|x|)) cannot overflow.
  Value small =
      graph.elementwise(Exp, graph.elementwise(Neg, graph.elementwise(Abs, x)));
  Value sum = applyWith(graph, Add, small, 1);
  Value plain = graph.elementwise(Log, sum);
  Value excess =
      graph.elementwise(Add, {plain, getLogShortfall(graph, small, sum)});
  return graph.elementwise(Add, {applyWith(graph, Max, x, 0), excess});
}

Value spellLog2(GraphBuilder &graph, Value x) {
  Value plain =
      applyWith(graph, Mul, graph.elementwise(Log, x), std::numbers::log2e);
  Value whole = graph.elementwise(Round, plain);
  Value power = graph.elementwise(Pow, {graph.scalar(2), whole});
  Value isPower =
      applyWith(graph, Equal, graph.elementwise(Div, {power, x}), 1);
  // Rounding leaves the error as it is, but keeps it out of the gradient.
  Value steps = graph.elementwise(
      Round,
      applyWith(graph, Mul, graph.elementwise(Sub, {whole, plain}), 0x1p24));
  return graph.elementwise(
      Fma, {keepWhere(graph, isPower, steps), graph.scalar(0x1p-24), plain});
}

} // namespace qopt
