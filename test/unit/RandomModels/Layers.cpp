// The generator's pieces that compute new values.

#include "RandomModels/Generator.h"

using namespace mlir;

namespace qopt {

using enum Function;

//===----------------------------------------------------------------------===//
// Windows and contractions
//===----------------------------------------------------------------------===//

Window Generator::drawWindow(Value x) {
  int64_t rank = getRank(x) - 2;
  if (dice.oneIn(isWide ? 2 : 4))
    return Window(
        rank,
        {.size = 3, .stride = dice.pick({1, 1, 2}), .before = 1, .after = 1});
  Window window(rank);
  if (dice.oneIn(5))
    return window;
  for (auto [axis, size] : llvm::zip(window, getShape(x).drop_front())) {
    axis = {.size = dice.draw(1, rank > 2 || isWide ? 3 : 5),
            .stride = dice.pick({1, 1, 2, 3}),
            .dilation = dice.pick({1, 1, 1, 2, 3})};
    axis.before = dice.draw(0, axis.getSpan() - 1) / dice.draw(1, 2);
    axis.after = dice.draw(0, axis.getSpan() / 2);
    axis.after +=
        std::max<int64_t>(0, axis.getSpan() - axis.getPaddedSize(size));
  }
  return window;
}

Value Generator::addConv(Value x, const Window &window, int64_t outputs,
                         int64_t groups) {
  Shape shape = {outputs};
  for (const WindowAxis &axis : window)
    shape.push_back(axis.size);
  shape.push_back(getShape(x).back() / groups);
  Value weight = drawWeight(shape, countElements(shape) / outputs, 0);
  std::optional<Value> bias;
  if (!dice.oneIn(3))
    bias = drawConstant(outputs, 1, 0);
  return graph.conv(x, weight, bias, window, groups);
}

Value Generator::convolve(Value x) {
  if (getRank(x) < 3 || getRank(x) > 5)
    return {};
  if (isWide && dice.oneIn(2))
    x = apply(Relu, x);
  if (dice.oneIn(8))
    x = pad(x);
  Window window = drawWindow(x);
  for (auto [axis, size] : llvm::zip(window, getShape(x).drop_front())) {
    if (size < 6 && dice.oneIn(12))
      axis.inputDilation = dice.draw(2, 3);
    // Padding may crop, or reach past the window.
    if (axis.getPaddedSize(size) > axis.getSpan() && dice.oneIn(12))
      axis.before += dice.pick({-1, -1, 2});
  }
  int64_t channels = getShape(x).back();
  int64_t groups = dice.pick<int64_t>(
      {1, 1, 1, channels, std::gcd(channels, dice.pick({2, 3, 4, 12}))});
  int64_t outputs = groups == 1          ? drawChannels()
                    : groups == channels ? groups * dice.pick({1, 1, 1, 2})
                                         : groups * dice.draw(1, 5);
  if (dice.oneIn(4))
    outputs = channels;
  return addEpilogue(addConv(x, window, outputs, groups));
}

Value Generator::invertedResidual(Value x) {
  if (getRank(x) != 4)
    return {};
  int64_t hidden = drawChannels();
  Value y = addEpilogue(addConv(x, Window(2), hidden, 1));
  y = addEpilogue(addConv(y, drawWindow(y), hidden, hidden));
  y = addConv(y, Window(2), getShape(x).back(), 1);
  return getShape(y) == getShape(x) ? apply(Add, {x, y}) : y;
}

Value Generator::addMatMul(Value x, int64_t outputs) {
  int64_t depth = getShape(x).back();
  Shape shape;
  if (dice.oneIn(10))
    shape = Shape(getShape(x).drop_back(2).take_back(dice.draw(1, 2)));
  shape.append({depth, outputs});
  Value weight = drawWeight(shape, depth, std::ssize(shape) - 1);
  std::optional<Value> bias;
  if (dice.oneIn(2))
    bias = drawConstant(outputs, 1, 0);
  return graph.matmul(x, weight, bias);
}

Value Generator::linear(Value x) {
  if (getRank(x) < 2)
    return {};
  int64_t rows = getShape(x).end()[-2];
  if (dice.oneIn(12))
    return addEpilogue(
        graph.matmul(drawWeight({dice.draw(1, 9), rows}, rows, 0), x));
  return addEpilogue(
      addMatMul(x, dice.oneIn(3) ? getShape(x).back() : drawChannels()));
}

Value Generator::attend(Value x) {
  int64_t last = getRank(x) - 1;
  if (last < 1 || getShape(x)[last - 1] > 33)
    return {};
  Value keys = dice.oneIn(2) ? addMatMul(x, getShape(x).back()) : x;
  Value scores = graph.matmul(x, graph.moveAxis(keys, last, last - 1));
  scores = apply(dice.pick({Mul, Div}), scores, 0.75);
  if (dice.oneIn(2)) {
    Value position =
        graph.iota(builder.getIndexAttr(0), drawSizeOf(x, last - 1));
    position.setType(getTensorType(position).clone(getShape(x)[last - 1]));
    Value isKept =
        apply(LessEqual, {position, graph.reshape(position, Sizes{-1, 1})});
    Value masked = graph.scalar(dice.pick({-1e4, -1e30}));
    scores =
        apply(Add, {scores, apply(Select, {isKept, graph.scalar(0), masked})});
  }
  return graph.matmul(addSoftmax(scores), x);
}

/// What may follow a layer in a fusion pattern, and near misses.
Value Generator::addEpilogue(Value x) {
  int64_t channels = getShape(x).back();
  if (dice.oneIn(5)) {
    Value constant = drawConstant(channels, 1, 0);
    x = apply(dice.pick({Add, Add, Sub, Mul}), {x, constant});
  }
  if (dice.oneIn(5)) {
    Value scale = drawConstant(channels, 2, 0);
    Value shift = drawConstant(channels, 1, 0);
    x = apply(dice.pick({BatchNorm, BatchNorm, Fma}), {x, scale, shift});
  }
  if (dice.oneIn(4))
    x = apply(Add, {x, drawPartner(x)});
  return dice.oneIn(3) ? x : activate(x);
}

Value Generator::pool(Value x) {
  if (getRank(x) < 3 || getRank(x) > 5)
    return {};
  if (dice.oneIn(8))
    x = pad(x);
  Window window = drawWindow(x);
  // A window on padding alone has no finite result.
  for (auto [axis, size] : llvm::zip(window, getShape(x).drop_front())) {
    if (axis.dilation > size)
      axis.dilation = 1;
    axis.before = std::min(axis.before, axis.getSpan() - 1);
    axis.after = std::min(axis.after, axis.getSpan() - 1);
  }
  using enum Combiner;
  return graph.pool(dice.pick({Max, Max, Mean, Mean, Sum, Min}), x, window);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

Value Generator::reduce(Value x) {
  Shape axes;
  for (int64_t axis : llvm::seq(getRank(x)))
    if (dice.oneIn(axis == 0 ? 6 : 2))
      axes.push_back(axis);
  if (axes.empty() && getRank(x) > 0)
    axes.push_back(getRank(x) - 1);
  using enum Combiner;
  return axes.empty()
             ? apply(Neg, x)
             : graph.reduce(dice.pick({Mean, Mean, Sum, Max, Min}), x, axes);
}

Value Generator::addSoftmax(Value x) {
  int64_t axis = dice.oneIn(4) ? dice.draw(0, getRank(x) - 1) : getRank(x) - 1;
  if (dice.oneIn(2))
    return graph.softmax(x, axis);
  Value powers =
      apply(Exp, apply(Sub, {x, graph.reduce(Combiner::Max, x, axis)}));
  return apply(Div, {powers, graph.reduce(Combiner::Sum, powers, axis)});
}

Value Generator::normalize(Value x) {
  int64_t last = getRank(x) - 1;
  if (last < 0)
    return {};
  if (dice.oneIn(3))
    return addSoftmax(x);
  constexpr float epsilon = 1e-5F;
  int64_t channels = getShape(x).back();
  if (dice.oneIn(2)) {
    x = graph.layerNorm(x, epsilon);
  } else {
    int64_t axis = dice.oneIn(4) ? dice.draw(0, last) : last;
    if (!dice.oneIn(4))
      x = apply(Sub, {x, graph.reduce(Combiner::Mean, x, axis)});
    Value squares = dice.oneIn(2) ? apply(Mul, {x, x}) : apply(Pow, x, 2);
    Value variance = graph.reduce(Combiner::Mean, squares, axis);
    x = apply(Div, {x, apply(Sqrt, apply(Add, variance, epsilon))});
  }
  x = apply(Mul, {x, drawConstant(channels, 2, 0)});
  x = apply(Add, {x, drawConstant(channels, 1, 0)});
  return last > 0 && dice.oneIn(2) ? linear(x) : x;
}

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

Value Generator::activate(Value x) {
  auto clamp = [&](Value y, double low, double high) {
    return apply(Clamp, {y, graph.scalar(low), graph.scalar(high)});
  };
  switch (dice.draw(0, 12)) {
  case 0:
    return clamp(x, 0, 6);
  case 1: {
    double low = dice.pick({-1.0, 0.0, 0.25});
    return clamp(x, low, dice.pick({-0.5, 0.5, 1.0, 3e38}));
  }
  case 2:
    return apply(Min, apply(Max, x, 0), 1.5);
  case 3:
    return apply(dice.pick({Sigmoid, Tanh}), x);
  case 4: // SiLU
    return apply(Mul, {x, apply(Sigmoid, x)});
  case 5: // GELU
    return apply(Mul, {apply(Mul, x, 0.5),
                       apply(Add, apply(Erf, apply(Div, x, M_SQRT2)), 1)});
  case 6: // Hard swish
    return apply(Mul, {x, apply(Div, clamp(apply(Add, x, 3), 0, 6), 6)});
  case 7: // ReLU, or leaky ReLU
    return apply(Select,
                 {apply(Less, {graph.scalar(0), x}), x,
                  dice.oneIn(2) ? apply(Mul, x, 0.1) : graph.scalar(0)});
  default:
    return apply(Relu, x);
  }
}

Value Generator::makePositive(Value x) {
  return apply(Add, apply(Abs, x), 0.25);
}

Value Generator::applyFunction(Value x) {
  switch (dice.draw(0, 5)) {
  case 0:
    return apply(dice.pick({Sqrt, Log}), makePositive(x));
  case 1:
    return apply(Exp, apply(Min, x, 3));
  case 2:
    return apply(Pow, makePositive(x), dice.pick({-1.0, 0.5, 1.0, 1.7, 2.0}));
  case 3: {
    Type type = dice.pick<Type>({builder.getI8Type(), builder.getI32Type(),
                                 builder.getI64Type(), builder.getI1Type(),
                                 builder.getIntegerType(8, false)});
    x = graph.elementwise(Cast, apply(Mul, x, 5), type);
    if (!type.isInteger(1) && dice.oneIn(2))
      x = apply(dice.pick({Add, Mul, Div, Max}), {x, graph.scalar(3, type)});
    return graph.elementwise(Cast, x, builder.getF32Type());
  }
  default:
    return apply(dice.pick({Neg, Abs, Erf, Sin, Cos, Floor, Ceil, Round}), x);
  }
}

Value Generator::combine(Value x) {
  SmallVector<Value> operands = {x, drawPartner(x)};
  if (dice.oneIn(2))
    std::swap(operands[0], operands[1]);
  Function kind = dice.pick(
      {Add, Add, Add, Mul, Mul, Sub, Div, Min, Max, Fma, BatchNorm, Clamp});
  if (kind == Div)
    operands[1] = makePositive(operands[1]);
  if (kind == Fma || kind == BatchNorm || kind == Clamp)
    operands.push_back(drawPartner(x));
  Value result = apply(kind, operands);
  return dice.oneIn(3) ? activate(result) : result;
}

Value Generator::drawCondition(Value x) {
  Value other = drawPartner(x);
  // Other floats are equal only by chance.
  Value condition = dice.oneIn(3)
                        ? apply(Equal, {apply(Floor, x), apply(Floor, other)})
                        : apply(dice.pick({Less, LessEqual}), {x, other});
  return dice.oneIn(4) ? apply(Not, condition) : condition;
}

Value Generator::select(Value x) {
  Value condition = drawCondition(x);
  if (dice.oneIn(3)) {
    Value second = drawCondition(x);
    condition = apply(dice.pick({And, Or}), {condition, second});
  }
  Value other = drawPartner(x);
  return dice.oneIn(2) ? apply(Select, {condition, x, other})
                       : apply(Select, {condition, other, x});
}

} // namespace qopt
