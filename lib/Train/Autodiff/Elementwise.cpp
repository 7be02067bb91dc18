// The gradients of ops that map elements.

#include "Train/Autodiff/Rules.h"

#include <numbers>

namespace qopt::autodiff {

using enum Function;

/// The derivative of a function of one float, or null for one that rounds.
static Value getSlope(Backward &graph, Function function, Value x, Value y) {
  switch (function) {
  case Sqrt:
    return graph.divide(graph.scalar(0.5), y);
  case Exp:
    return y;
  case Log:
    return graph.divide(graph.scalar(1), x);
  case Erf:
    return graph.multiply(
        graph.elementwise(Exp, graph.elementwise(Neg, graph.multiply(x, x))),
        graph.scalar(2 * std::numbers::inv_sqrtpi));
  case Tanh:
    return graph.subtract(graph.scalar(1), graph.multiply(y, y));
  case Sigmoid:
    return graph.multiply(y, graph.subtract(graph.scalar(1), y));
  case Sin:
    return graph.elementwise(Cos, x);
  case Cos:
    return graph.elementwise(Neg, graph.elementwise(Sin, x));
  case Floor:
  case Ceil:
  case Round:
    return {};
  default:
    llvm_unreachable("not a function of one float");
  }
}

/// ReLU and clamp read their results, so that their inputs can be fused away.
Value derive(Backward &graph, ElementwiseOp op, unsigned operand) {
  Value gradient = graph.gradient;
  mlir::OperandRange inputs = op.getInputs();
  Value x = inputs[0];
  auto negate = [&](Value value) { return graph.elementwise(Neg, value); };
  auto isLess = [&](Value lhs, Value rhs) {
    return graph.elementwise(Less, {lhs, rhs});
  };
  auto whereNot = [&](Value condition) {
    return graph.where(graph.elementwise(Not, condition), gradient);
  };
  switch (op.getFunction()) {
  case Add:
  case Cast:
    return gradient;
  case Sub:
    return operand == 0 ? gradient : negate(gradient);
  case Neg:
    return negate(gradient);
  case Mul:
  case Fma:
  case BatchNorm:
    return operand == 2 ? gradient
                        : graph.multiply(gradient, inputs[1 - operand]);
  case Div: {
    Value quotient = graph.divide(gradient, inputs[1]);
    return operand == 0 ? quotient : negate(graph.multiply(quotient, op));
  }
  case Pow: {
    if (operand == 1)
      return graph.multiply(gradient,
                            graph.multiply(op, graph.elementwise(Log, x)));
    Value lowered = graph.subtract(inputs[1], graph.scalar(1));
    return graph.multiply(
        gradient,
        graph.multiply(inputs[1], graph.elementwise(Pow, {x, lowered})));
  }
  case Min:
  case Max: {
    Value isFirst = graph.elementwise(Equal, {x, op});
    return operand == 0 ? graph.where(isFirst, gradient) : whereNot(isFirst);
  }
  case Abs:
    return graph.subtract(graph.where(isLess(graph.scalar(0), x), gradient),
                          graph.where(isLess(x, graph.scalar(0)), gradient));
  case Relu:
    return graph.where(isLess(graph.scalar(0), op), gradient);
  case Clamp: {
    Value isAbove = isLess(inputs[1], op);
    Value isBelow = isLess(op, inputs[2]);
    if (operand == 0)
      return graph.where(graph.elementwise(And, {isAbove, isBelow}), gradient);
    // Where the bounds cross, the upper one wins.
    if (operand == 1)
      return graph.where(isBelow, whereNot(isAbove));
    return whereNot(isBelow);
  }
  case Select:
    return operand == 1 ? graph.where(x, gradient) : whereNot(x);
  default:
    return graph.multiply(gradient, getSlope(graph, op.getFunction(), x, op));
  }
}

/// As `getStraightThroughSlope` and `getLearnableSlopes`.
Value derive(Backward &graph, SnapOp op, unsigned operand) {
  mlir::FloatAttr factor = op.getGradientFactorAttr();
  if (operand > 0 && !factor)
    return {};
  auto clamp = [&](Value code) {
    return graph.elementwise(Clamp, {code, graph.scalar(op.getCodes().getMin()),
                                     graph.scalar(op.getCodes().getMax())});
  };
  Value zeroPoint = clamp(graph.elementwise(Round, op.getZeroPoint()));
  Value scaled = graph.multiply(op.getInput(),
                                graph.divide(graph.scalar(1), op.getScale()));
  Value code = factor ? graph.elementwise(
                            Round, graph.elementwise(Add, {scaled, zeroPoint}))
                      : graph.elementwise(
                            Add, {graph.elementwise(Round, scaled), zeroPoint});
  Value clamped = clamp(code);
  Value isInside = graph.elementwise(Equal, {code, clamped});
  if (operand == 0)
    return graph.where(
        graph.elementwise(Or,
                          {isInside, graph.elementwise(Not, op.getEnabled())}),
        graph.gradient);

  Value slope = operand == 1
                    ? graph.subtract(graph.subtract(clamped, zeroPoint),
                                     graph.where(isInside, scaled))
                    : graph.where(graph.elementwise(Not, isInside),
                                  graph.elementwise(Neg, op.getScale()));
  Value sum = graph.sumTo(
      graph.where(op.getEnabled(), graph.multiply(graph.gradient, slope)),
      getShape(op->getOperand(operand)));
  return graph.multiply(sum, graph.scalar(factor.getValueAsDouble()));
}

} // namespace qopt::autodiff
